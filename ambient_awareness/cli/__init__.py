"""The `ambient` command. Results go to stdout, and all else to stderr.

It exits with 0, with 1 when an expectation fails, and with 2 for bad input. Each command
imports the library when it runs, so that `--help` and `--version` are quick.
"""

import gc
import os
import sys


def _fill_closed_streams() -> None:
    """Python leaves such a stream `None`, and the next file to be opened would get its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def _is_hook_call(words: list[str]) -> bool:
    if words[:1] != ["hook"] or {"-h", "--help", "--print-config"} & {*words}:
        return False
    from ambient_awareness.hooks.agents import NAMES

    return len(words) > 1 and words[1] in NAMES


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
        _fill_closed_streams()
        if _is_hook_call(words):  # It runs at every tool call, and cannot afford to import click.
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
