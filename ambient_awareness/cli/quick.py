"""The two commands that cannot afford to import click: a hook, and a brief that another answers."""

import os
import sys

from ambient_awareness.link import folders
from ambient_awareness.link.router import Router, daemon_of
from ambient_awareness.link.server import Server


def _split(words: list[str]) -> tuple[tuple[str, ...], dict[str, str]]:
    """The arguments, and the options by name. Each option is taken to have a value."""
    arguments, options, rest = [], {}, iter(words)
    for word in rest:
        if word.startswith("-"):
            name, equals, value = word.partition("=")
            options[name] = value if equals else next(rest, "")
        else:
            arguments.append(word)
    return tuple(arguments), options


def hook(words: list[str]) -> None:
    """Returns only if the words are for click, as `--help` is."""
    from ambient_awareness.hooks.agents import NAMES
    from ambient_awareness.hooks.running import run_hook

    if words and words[0] in NAMES and not {"-h", "--help", "--print-config"} & {*words}:
        arguments, options = _split(words[1:])
        run_hook(words[0], options | dict.fromkeys(arguments, ""))  # It refuses those.


def brief(words: list[str]) -> bool:
    """Whether a server or daemon has answered. All else, any error too, is left to click."""
    paths, options = _split(words)
    if options.keys() - {"--format", "--profile", "--store", "--config"} or "" in options.values():
        return False
    profile, config = options.get("--profile"), options.get("--config")
    asked = {
        "form": options.get("--format", "text").lower(),
        "profile": profile and profile.lower(),
    }
    try:
        if not (store := folders.store_for(paths, options.get("--store"))):
            return False
        daemon = daemon_of(store, paths or (folders.project_of(),), config)
        router = Router(None if config else Server(store), daemon, lambda *_: None)
        reply = router.ask("brief", asked)
    except (OSError, ValueError):
        return False
    sys.stderr.writelines(f"ambient: {each}\n" for each in router.passed_over)
    if reply:
        sys.stderr.write(reply.get("warnings", ""))
        _print(reply["text"])
    return bool(reply)


def _print(text: str) -> None:
    """Nothing is left in a buffer."""
    try:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"ambient: {error}", file=sys.stderr)
            sys.exit(2)
