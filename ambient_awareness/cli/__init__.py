"""The `ambient` command. Results go to stdout, and all else to stderr.

It exits with 0, with 1 when an expectation fails, and with 2 for bad input. Each command
imports the library when it runs, so that `--help` and `--version` are quick.
"""

import sys


def _collect_seldom() -> None:
    """A fifth of a short run would go on searching its imports for garbage, and again at exit."""
    import atexit
    import gc

    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def main() -> None:
    words = sys.argv[1:]
    # The hook runs before every prompt, and cannot afford to import click.
    if words[:2] == ["hook", "claude-code"] and not {"-h", "--help", "--print-config"} & {*words}:
        from ambient_awareness.integrations.claude_code import run_hook

        run_hook(words[2:])
    if words[:1] == ["brief"]:
        _collect_seldom()
    try:
        from ambient_awareness.cli.group import dispatch
    except KeyboardInterrupt:
        sys.exit(130)

    dispatch()
