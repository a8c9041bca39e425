"""The `ambient` command. Results go to stdout, and all else to stderr.

It exits with 0, with 1 when an expectation fails, and with 2 for bad input. Each command
imports the library when it runs, so that `--help` and `--version` are quick.
"""

import atexit
import gc
import os
import sys

from ambient_awareness.cli import quick


def _fill_closed_streams() -> None:
    """Python leaves such a stream `None`, and the next file to be opened would get its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def _spare_the_collector() -> None:
    """A short command is mostly imports. Searching them for garbage would add a fifth."""
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)


def main() -> None:
    words = sys.argv[1:]
    try:
        _fill_closed_streams()
        if words[:1] == ["hook"]:
            quick.hook(words[1:])
        if words[:1] == ["brief"]:
            if quick.brief(words[1:]):
                return
            _spare_the_collector()
        from ambient_awareness.cli.group import dispatch
    except KeyboardInterrupt:
        sys.exit(130)

    sys.exit(dispatch())
