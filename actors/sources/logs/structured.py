"""The errors in JSON lines and logfmt."""

import json
import re
from contextlib import suppress
from typing import Any

from ambient_awareness.actors.sources.logs import traces
from ambient_awareness.actors.sources.logs.found import Found
from ambient_awareness.actors.sources.logs.plain import BAD, failed_request

_BAD = frozenset(BAD.split("|"))
_LEVELS = ("level", "levelname", "severity", "log.level", "lvl", "@l", "loglevel", "level_name")
_MESSAGES = ("msg", "message", "event", "@m", "@mt")
_CAUSES = ("error", "err", "error.message", "err.message", "exception.message")
_STACKS = (
    *("exc_info", "exception", "traceback", "stack", "stacktrace", "stack_trace", "err.stack"),
    *("error.stack", "error.stack_trace", "exception.stacktrace", "@x"),
)
_STATUSES = ("status", "status_code", "statuscode", "res.statuscode", "http.response.status_code")
_PATHS = ("path", "url", "uri", "req.url", "url.path")
_PINO_ERROR = 50
_decode = json.JSONDecoder(strict=False).decode
_IS_LOGFMT = re.compile(r'(?:[\w.@]++=(?:"(?:[^"\\]++|\\.)*+"|\S*+) ){0,8}?(?:level|lvl|severity)=')
_PAIR = re.compile(r'(?<!\S)([\w.@]++)=("(?:[^"\\]++|\\.)*+"|\S*+)')


def fields_of(line: str) -> dict[str, Any] | None:
    """`None` for plain text. Keys are in lower case, and an inner one is `outer.inner`."""
    if line.startswith("{"):
        with suppress(ValueError, RecursionError):
            return _flat(_decode(line))
        # It was cut short, so take the pairs that are whole.
        pairs = re.findall(r'[{,] ?"([\w.@]++)": ?("(?:[^"\\]++|\\.)*+"|\d{1,9})', line)
    elif _IS_LOGFMT.match(line):
        pairs = _PAIR.findall(line)
    else:
        return None
    return {key.lower(): _unquoted(value) for key, value in reversed(pairs)} or None


def error_in(fields: dict[str, Any], line: str) -> Found | None:
    level = next((str(fields[key]).lower() for key in _LEVELS if key in fields), "")
    message, cause, stack = (_first(fields, keys) for keys in (_MESSAGES, _CAUSES, _STACKS))
    with suppress(LookupError, TypeError):  # structlog's, as a list of tables.
        stack = stack or _as_traceback(fields["exception"][0])
    is_bad = level in _BAD or (len(level) == 2 and level.isdecimal() and int(level) >= _PINO_ERROR)
    if not (is_bad or (stack and not level)):
        status = next((str(fields[key]) for key in _STATUSES if key in fields), "")
        if not (re.fullmatch(r"5\d\d", status) and (path := _first(fields, _PATHS))):
            return None
        method = _first(fields, ("method", "req.method", "http.request.method"))
        return Found((failed_request(status, method, path),), None, [line])
    words = f"{message}: {cause}" if message and cause not in message else message or cause
    if kind := fields.get("error.type"):  # ECS keeps the exception apart from its frames.
        words = f"{kind}: {cause or message}"
    below = f"{words}\n{stack}".strip().splitlines()
    reasons, place = traces.read(below) if len(below) > 1 else ((), None)
    if not place and (
        caller := re.search(r"[\w.-]{1,80}:\d+$", _first(fields, ("caller", "source")))
    ):
        place = caller[0]
    if stack:
        line = line.replace(json.dumps(stack), '"…"')
    return Found(reasons or (below[0] if below else line,), place, [line, *stack.splitlines()])


def _as_traceback(raised: dict[str, Any]) -> str:
    frames = (f'  File "{each["filename"]}", line {each["lineno"]}' for each in raised["frames"])
    return "\n".join([traces.PYTHON, *frames, f"{raised['exc_type']}: {raised['exc_value']}"])


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if (value := fields.get(key)) and isinstance(value, str):
            return value
    return ""


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            fields |= _flat(value, f"{prefix}{key}.")
        else:
            fields[f"{prefix}{key}".lower()] = value
    return fields


def _unquoted(value: str) -> str:
    if value.startswith('"') and "\\" in value:
        with suppress(ValueError):
            return str(_decode(value))
    return value.strip('"')
