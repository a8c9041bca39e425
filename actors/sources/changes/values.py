"""Which values differ between two versions of a config file."""

import re
from collections import defaultdict
from os.path import basename

from ambient_awareness.actors.sources.changes import formats, settings
from ambient_awareness.actors.sources.changes.settings import Setting, Shows, is_secret_name
from ambient_awareness.actors.sources.worktree.secret_files import holds_secrets, is_env
from ambient_awareness.events import Change

_MOST_NAMED = 3
_CONFIG = re.compile(r"(?i).*\.(json|toml|ya?ml|ini|cfg|cnf|conf|properties)")
_MANIFEST_OF_SECRETS = re.compile(r"""\bkind["']?: *["']?Secret\b""")


def is_config(name: str) -> bool:
    return bool(_CONFIG.fullmatch(name)) or is_env(basename(name).lower())


def differences(name: str, old_text: str, new_text: str, path: str = "") -> list[Change]:
    """`path` is the file's, if its `name` is not."""
    path = path or name
    is_secret = holds_secrets(path) or is_secret_name(basename(path))
    if is_secret and not is_config(path):  # Even its first word may be the secret.
        return [Change(what=f"{name} edited")] * (old_text != new_text)
    is_secret = is_secret or bool(_MANIFEST_OF_SECRETS.search(f"{old_text}\n{new_text}"))
    old_fault, fault = formats.fault(path, old_text), formats.fault(path, new_text)
    parses = not (old_fault or fault)
    old, new = (_settings(path, text, parses, is_secret) for text in (old_text, new_text))
    for key in old.keys() & new.keys():
        if sorted(old[key].words) == sorted(new[key].words):  # Order is no change.
            del old[key], new[key]
    changes = settings.changes(f"{name}:", old, new, most=_MOST_NAMED)
    if bool(old_fault) != bool(fault):
        verdict = f"no longer parses ({fault})" if fault else "parses again"
        changes.insert(0, Change(what=f"{name} {verdict}"))
    return changes


def _settings(path: str, text: str, parses: bool, is_secret: bool) -> dict[str, Setting]:
    pairs = formats.pairs(path, text, parses=parses)
    if is_env(basename(path).lower()):
        return {name: settings.variable(name, value) for (name,), value in pairs}
    values = defaultdict(list)
    for key, value in pairs:
        # What is below a secret's name is part of its value, as those keys may be secret too.
        end = next((n + 1 for n, each in enumerate(key) if is_secret_name(each)), len(key))
        values[key[:end]].append(" ".join([*key[end:], value]))
    if is_secret:
        return {".".join(key): Setting(tuple(each), Shows.NOTHING) for key, each in values.items()}
    return {".".join(key): settings.in_file(key, each) for key, each in values.items()}
