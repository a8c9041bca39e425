"""The `ambient` command. Results go to stdout, and all else to stderr.

It exits with 0, with 1 when an expectation fails, and with 2 for bad input. Each command
imports the library when it runs, so that `--help` and `--version` are quick.
"""

import gc
import os
import sys

from ambient_awareness.cli import quick


def _fill_closed_streams() -> None:
    """Python leaves such a stream `None`, and the next file to be opened would get its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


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
        if words[:1] == ["hook"]:
            quick.hook(words[1:])
        if words[:1] == ["brief"]:
            if quick.brief(words[1:]):
                os._exit(0)  # Finalizing would add a tenth to its time.
            _brief_afresh(words)
        from ambient_awareness.cli.group import dispatch
    except KeyboardInterrupt:
        sys.exit(130)

    sys.exit(dispatch())
