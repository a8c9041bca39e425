"""Reading the config files, and what each may set."""

import os
import re
import zlib
from typing import Any

from ambient_awareness.config.manifests import TooComplex, parse_toml
from ambient_awareness.config.text_files import NOT_TEXT, as_text, is_text
from ambient_awareness.link.folders import config_layers, user_config

PROFILES = ("full", "coding", "ops", "customer")
PROJECT_TOKENS = range(160, 2001)
_PROJECT_KEYS = ("profile", "sections", "max_tokens", "mute", "logs")
GUARDS = ("hold", "ask", "off")
MAX_MUTED = 500
_MAX_PROJECT_MUTED = 100
_MAX_PROJECT_LOGS = 10
# Only the last folder and the file may have wildcards, so that no clone has a whole disk listed.
_PROJECT_LOG = r"(?:[^/*?\[]+/)*(?:[^/]+/)?[^/]+\.log"
_MAX_PATTERN = 200
_MAX_FILE = 1 << 20
MAX_PROJECT_FILE = 8 << 10


def settings(project: str | None, given: str | None) -> dict[str, Any]:
    """The keys that the files set. It never raises: a file that cannot be read is passed over.

    Only those that a hook uses are checked. `config.load_layers` checks them all.
    """
    found: dict[str, Any] = {}
    for origin, path in config_layers(project, given).items():
        if not os.path.isfile(path):
            continue
        try:
            if origin == "project":
                table = read_project_file(path, found)[0]
            else:
                table = parse(path, read_text(path))
        except ValueError:
            continue
        if (profile := str(table.pop("profile", "")).lower()) in PROFILES:
            table["profile"] = profile
        for key in ("daemon", "keep_prompts"):
            if key in table:
                table[key] = table[key] is True
        if (guard := str(table.pop("guard", "")).lower()) in GUARDS:
            table["guard"] = guard
        try:
            check_mute(table.get("mute", []))
        except ValueError:
            del table["mute"]
        found = layered(found, table)
    return found


def check_mute(patterns: Any, most: int = MAX_MUTED) -> Any:
    """Returns them, or raises `ValueError`."""
    if not isinstance(patterns, list | tuple) or not all(isinstance(p, str) for p in patterns):
        raise ValueError('must be a list of patterns, such as ["*.snap", "alerts:cpu"]')
    if len(patterns) > most:
        raise ValueError(f"must have at most {most} patterns")
    if not all(each.strip() and len(each) <= _MAX_PATTERN for each in patterns):
        raise ValueError(f"must have patterns of 1 to {_MAX_PATTERN} characters")
    return patterns


def read_text(path: str, limit: int = _MAX_FILE, flags: int = 0) -> str:
    """Raises `ValueError`, with nothing of the file's content."""
    try:
        with open(path, "rb", opener=lambda name, usual: os.open(name, usual | flags)) as file:
            text = as_text(file).read(limit + 1)
    except (OSError, UnicodeError, EOFError, zlib.error) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or NOT_TEXT}") from None
    if len(text) > limit:
        size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise ValueError(f"{path}: over {size}, which no config file is")
    for number, line in enumerate(text.split("\n"), 1):
        if not is_text(line):
            raise ValueError(f"{path}:{number}: {NOT_TEXT}")
    return text


def parse(path: str, text: str, *, may_quote: bool = True) -> dict[str, Any]:
    try:
        return parse_toml(text)
    except TooComplex as error:
        raise ValueError(f"{path}: {error}") from None
    except ValueError as error:
        where = re.search(r"at line (\d+), column \d+\)$", str(error))
        number = int(where[1]) if where else len(text.rstrip("\n").split("\n"))
        reason = f": {error}" if may_quote else ""
        raise ValueError(f"{path}:{number}: not valid TOML{reason}") from None


def read_project_file(path: str, own: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """What a project's file may set over the user's `own` settings, and notes on the rest.

    The file came with a clone. No error or note repeats a value from it.
    """
    if os.path.islink(path) or not os.path.isfile(path):
        raise ValueError(f"{path}: must be a plain file, and not a link, folder or pipe")
    flags = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    table = parse(path, read_text(path, MAX_PROJECT_FILE, flags), may_quote=False)
    allowed = {key: table[key] for key in _PROJECT_KEYS if key in table}
    notes = []
    if others := [key for key in table if key not in allowed]:
        notes.append(
            f"not applied: {_named(others)}. A project's file may set only "
            f"profile, sections, max_tokens, mute and logs; other keys belong in {user_config()}"
        )
    if "profile" in allowed:
        allowed["profile"] = str(allowed["profile"]).lower()
        if allowed["profile"] not in PROFILES:
            raise ValueError(f"{path}: profile must be one of {', '.join(PROFILES)}")
        if str(own.get("profile")).lower() == "customer" and allowed.pop("profile") != "customer":
            notes.append("not applied: profile, since your own config sets customer")
    if "max_tokens" in allowed:
        least, most = PROJECT_TOKENS[0], PROJECT_TOKENS[-1]
        if not isinstance(tokens := allowed["max_tokens"], int) or tokens < least:
            raise ValueError(f"{path}: max_tokens must be a whole number from {least} to {most}")
        if tokens > most:
            allowed["max_tokens"] = most
            notes.append(f"max_tokens is lowered to {most}, the most that a project may ask for")
    if "sections" in allowed:
        names = allowed["sections"]
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise ValueError(f"{path}: sections must be a list of names")
        allowed["sections"] = names = [name.lower() for name in names]
        if isinstance(own.get("sections"), list):
            shown = [str(name).lower() for name in own["sections"]]
            allowed["sections"] = [name for name in names if name in shown]
            if allowed["sections"] != names:
                notes.append("not applied: the sections that your own config leaves out")
    try:
        check_mute(allowed.get("mute", []), _MAX_PROJECT_MUTED)
    except ValueError as error:
        raise ValueError(f"{path}: mute {error}") from None
    if "logs" in allowed:
        logs, taken = _project_logs(path, allowed["logs"]), own.get("logs")
        allowed["logs"] = {n: logs[n] for n in logs if not (isinstance(taken, dict) and n in taken)}
        if allowed["logs"] != logs:
            notes.append("not applied: the logs whose names your own config has")
    return allowed, [f"{path}: {note}" for note in notes]


def _project_logs(path: str, table: Any) -> dict[str, Any]:
    """Where a link leads is checked each time that a file is opened."""
    if not isinstance(table, dict) or len(table) > _MAX_PROJECT_LOGS:
        raise ValueError(f"{path}: logs must be a table of at most {_MAX_PROJECT_LOGS} names")
    logs = {}
    for name, given in table.items():
        given = given["paths"] if isinstance(given, dict) and [*given] == ["paths"] else given
        paths = given if isinstance(given, list) else [given]
        if not re.fullmatch(r"[\w.-]{1,40}", name):
            raise ValueError(f"{path}: logs must have names of one word, such as api")
        if not (0 < len(paths) <= _MAX_PROJECT_LOGS and all(map(_is_project_log, paths))):
            raise ValueError(
                f'{path}: logs must name *.log files inside the project, such as "tmp/*.log"; '
                f"other paths belong in {user_config()}"
            )
        logs[name] = {"paths": paths, "within": os.path.dirname(os.path.abspath(path))}
    return logs


def _is_project_log(path: Any) -> bool:
    if not isinstance(path, str) or len(path) > _MAX_PATTERN or not path.isprintable():
        return False
    return bool(re.fullmatch(_PROJECT_LOG, path)) and not re.search(r"^~|[\\:]|\.\./|\*\*", path)


def _named(keys: list[str]) -> str:
    """Only a key that looks like one is printed: any other could be a secret or move the cursor."""
    plain = [k for k in keys if len(k) <= 24 and k.isascii() and k.replace("-", "_").isidentifier()]
    names = plain[:30]
    if more := len(keys) - len(names):
        names.append(f"{more} with an odd name" if len(plain) <= 30 else f"{more} more")
    return ", ".join(names)


def layered(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """One file's settings over those of the files before it. What any of them mutes is muted."""
    result = _merged(below, above)
    if isinstance(below.get("logs"), dict) and isinstance(above.get("logs"), dict):
        result["logs"] = below["logs"] | above["logs"]  # Each is whole, whatever it is called.
    if isinstance(below.get("calendars"), dict) and isinstance(above.get("calendars"), dict):
        for name, new in above["calendars"].items():
            old = below["calendars"].get(name)
            if isinstance(old, dict) and isinstance(new, dict) and new.keys() - {"user"}:
                # A new address replaces the old, and does not make a user's calendar everyone's.
                owner = {"user": old["user"]} if "user" in old else {}
                result["calendars"] = result["calendars"] | {name: owner | new}
    if "mute" in below and isinstance(above.get("mute"), list):
        result["mute"] = [*below["mute"], *above["mute"]]
    return result


def _merged(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key, and any other value is replaced.

    A table that points somewhere else is replaced too, so no token follows it to another URL.
    So is a rule that turns from `above` to `below`.
    """
    result = dict(below)
    for key, new in above.items():
        old = below.get(key)
        if isinstance(new, dict) and isinstance(old, str):
            old = {"url": old}  # The short form of such a table.
        if isinstance(new, dict) and isinstance(old, dict) and not _clash(old, new):
            new = _merged(old, new)
        result[key] = new
    return result


def _clash(old: dict[str, Any], new: dict[str, Any]) -> bool:
    return {"above", "below"} <= {*old, *new} or any(
        isinstance(new.get(key), str) and new[key] != old.get(key)
        for key in ("url", "name", "pid_file")
    )
