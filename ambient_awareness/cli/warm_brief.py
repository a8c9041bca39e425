"""`ambient brief` when the daemon can answer. Anything unusual is left to the full command."""

import os
import sys

from ambient_awareness import daemon_files, discovery

_OPTIONS = ("--format", "--profile", "--store", "--config")
_FORMS = ("text", "json", "telemetry")
_WAIT = 5


def print_from_daemon(words: list[str]) -> bool:
    """Whether it printed the briefing. Nothing is left in a buffer."""
    if (parsed := _parse(words)) is None or os.environ.get("AMBIENT_URL"):
        return False
    paths, options = parsed
    form = options.get("--format", "text").lower()
    if len(paths) > 1 or form not in _FORMS:
        return False
    try:
        project = os.path.expanduser(paths[0]) if paths else discovery.project_of(".")
        store = os.path.expanduser(options.get("--store") or discovery.default_store(project))
        if not os.path.exists(os.path.join(store, daemon_files.SOCKET_FILE)):
            return False
        from ambient_awareness import daemon_link

        request = daemon_link.about(project, options.get("--config"))
    except OSError:
        return False
    request |= {"op": "brief", "form": form, "profile": options.get("--profile")}
    reply = daemon_link.ask(store, request, _WAIT)
    if not reply or (not reply["has_store"] and discovery.find_server(store)):
        return False
    sys.stderr.write(reply["warnings"])
    try:
        sys.stdout.buffer.write(reply["text"].encode(errors="backslashreplace") + b"\n")
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"ambient: {error}", file=sys.stderr)
            sys.exit(2)
    return True


def _parse(words: list[str]) -> tuple[list[str], dict[str, str]] | None:
    paths, options, rest = [], {}, iter(words)
    for word in rest:
        if not word.startswith("-"):
            paths.append(word)
            continue
        name, equals, value = word.partition("=")
        options[name] = value if equals else next(rest, "")
        if name not in _OPTIONS or not options[name]:
            return None
    return paths, options
