"""The `ambient` command. Results go to stdout, and all else to stderr.

It exits with 0, with 1 when an expectation fails, and with 2 for bad input. Each command
imports the library when it runs, so that `--help` and `--version` are quick.
"""

import gc
import os
import sys

_AGENTS = ("claude-code", "codex", "gemini", "opencode")


def _brief_afresh(words: list[str]) -> None:
    """Searching its imports for garbage, and freeing them at exit, would add a quarter."""
    import atexit

    is_done = False

    @atexit.register  # The first to be registered is the last to run.
    def leave() -> None:
        if is_done:
            sys.stdout.flush()
            os._exit(0)
        gc.freeze()

    gc.set_threshold(2_000_000)
    from ambient_awareness.cli.group import dispatch

    code = dispatch()
    # A host's own code may count on being finalized.
    is_done = not code and not any(word.startswith("--app") for word in words)
    sys.exit(code)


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
            _brief_afresh(words)
        from ambient_awareness.cli.group import dispatch
    except KeyboardInterrupt:
        sys.exit(130)

    sys.exit(dispatch())
