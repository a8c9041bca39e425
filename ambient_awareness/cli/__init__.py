"""The `ambient` command. Results go to stdout, and all else to stderr.

It exits with 0, with 1 when an expectation fails, and with 2 for bad input. Each command
imports the library when it runs, so that `--help` and `--version` are quick.
"""

import gc
import os
import sys

_AGENTS = ("claude-code", "codex", "gemini", "opencode")


def _collect_seldom() -> None:
    """A fifth of a short run would go on searching its imports for garbage, and again at exit."""
    import atexit

    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def main() -> None:
    words = sys.argv[1:]
    try:
        # A hook runs at every tool call, and cannot afford to import click.
        is_hook = len(words) > 1 and words[0] == "hook" and words[1] in _AGENTS
        if is_hook and not {"-h", "--help", "--print-config"} & {*words}:
            gc.disable()  # It ends within moments.
            from ambient_awareness.hooks.running import run_hook

            run_hook(words[1], words[2:])
        if words[:1] == ["brief"]:
            from ambient_awareness.cli.warm_brief import print_from_daemon

            if print_from_daemon(words[1:]):
                os._exit(0)  # Finalizing would add a tenth to its time.
            _collect_seldom()
        from ambient_awareness.cli.group import dispatch
    except KeyboardInterrupt:
        sys.exit(130)

    dispatch()
