"""Which values differ between two versions of a config file. No secret leaves here."""

import re
from collections import Counter, defaultdict
from os.path import basename

from ambient_awareness.actors.sources.changes import formats
from ambient_awareness.actors.sources.changes.formats import PLAIN, Key, is_secret_name
from ambient_awareness.actors.sources.worktree.secret_files import holds_secrets, is_env
from ambient_awareness.events import Change
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.masking.names import said_by
from ambient_awareness.events.masking.values import is_random

_MOST_NAMED, _MOST_ROWS, _LONGEST = 3, 40, 300
_CONFIG = re.compile(r"(?i).*\.(json|toml|ya?ml|ini|cfg|cnf|conf|properties)")
_MANIFEST_OF_SECRETS = re.compile(r"""\bkind["']?: *["']?Secret\b""")
_NAME_BEFORE_MORE = re.compile(r"""(?<![\w.-])([\w.-]++)["']?[\s:=>]+\S""")


def is_config(name: str) -> bool:
    return bool(_CONFIG.fullmatch(name))


def differences(name: str, old_text: str, new_text: str, path: str = "") -> list[Change]:
    """One for each of the first keys, and one for the rest. `path` is the file's, if it has one."""
    is_dotenv = is_env(basename(name).lower())
    is_secret = holds_secrets(path or name) or is_secret_name(basename(name))
    if is_secret and not (is_dotenv or is_config(name)):  # Even its first word may be the secret.
        return [Change(what=f"{name} edited")] * (old_text != new_text)
    is_secret = is_secret or bool(_MANIFEST_OF_SECRETS.search(f"{old_text}\n{new_text}"))
    was, fault = formats.fault(name, old_text), formats.fault(name, new_text)
    old, new = (_values(name, each, not (was or fault)) for each in (old_text, new_text))
    keys = [key for key in new | old if Counter(old.get(key)) != Counter(new.get(key))]
    keys.sort(key=lambda key: not (key in old and key in new))
    changes = [
        _change(name, key, old.get(key, []), new.get(key, []), is_secret, is_dotenv)
        for key in keys[:_MOST_ROWS]
    ]
    if len(keys) > _MOST_NAMED + 1:
        rest = "\n".join(each.evidence or each.what for each in changes[_MOST_NAMED:])
        count = f"{name}: {len(keys) - _MOST_NAMED} more keys changed"
        changes[_MOST_NAMED:] = [Change(what=count, evidence=rest)]
    if bool(was) != bool(fault):
        verdict = f"no longer parses ({fault})" if fault else "parses again"
        changes.insert(0, Change(what=f"{name} {verdict}"))
    return changes


def _values(name: str, text: str, parses: bool) -> dict[Key, list[str]]:
    """What is below a secret's name is part of its value, as those keys may be secret too."""
    values = defaultdict(list)
    for key, value in formats.pairs(name, text, parses=parses):
        ends = (n + 1 for n, each in enumerate(key) if is_secret_name(each))
        end = next(ends, len(key))
        values[key[:end]].append(" ".join([*key[end:], value]))
    return dict(values)


def _change(
    name: str, key: Key, old: list[str], new: list[str], is_secret: bool, is_dotenv: bool
) -> Change:
    label = safe_text(".".join("…" if is_random(each) else each for each in key), _LONGEST)
    what = f"{name}: {label}" if label else name
    went, came = (list(Counter(a) - Counter(b)) for a, b in ((old, new), (new, old)))
    if any(map(is_secret_name, key)) or (is_secret and not is_dotenv):
        is_shown = False
    elif is_secret or any(map(said_by, key)):  # Such as `auth` or `max_tokens`.
        is_shown = all(map(PLAIN.fullmatch, went + came))
    else:
        is_shown = not _may_hide_a_secret(" ".join([*old, ".", *new]), went + came)
    before, after = (_words(each) if is_shown else None for each in (went, came))
    if before == after:  # Also where they differ only in what is masked.
        return Change(what=f"{what} {'changed' if old and new else 'added' if new else 'removed'}")
    rows = [f"{sign}{label} = {each}" for sign, each in (("-", before), ("+", after)) if each]
    return Change(what=what, old=before, new=after, evidence="\n".join(rows))


def _may_hide_a_secret(whole: str, changed: list[str]) -> bool:
    """As in `["--password", "…"]`, a Redis user's `>password`, or a value of several lines."""
    is_named = any(map(is_secret_name, _NAME_BEFORE_MORE.findall(whole)))
    return is_named or any(re.search(r"\n| >\S", each) for each in changed)


def _words(values: list[str]) -> str | None:
    shown = (safe_text(each.removesuffix(";"), _LONGEST) or '""' for each in values[:_MOST_ROWS])
    return safe_text(", ".join(shown), _LONGEST) or None
