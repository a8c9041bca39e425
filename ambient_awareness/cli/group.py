"""The commands, and how their errors become exit codes."""

import io
import logging
import os
import sys

import click

from ambient_awareness.cli import (
    agents,
    daemon,
    emit,
    explain,
    fleet,
    live,
    log,
    replay,
    run,
    serve,
    setup,
    store,
    wait,
)
from ambient_awareness.cli.wording import cause_of, one_line, without_password
from ambient_awareness.config.extras import MissingExtra
from ambient_awareness.link.version import __version__

_COMMANDS = [
    *(live.brief, live.status, live.watch, live.record, emit.emit, run.run, replay.replay),
    *(setup.setup, agents.hook, agents.mcp, daemon.daemon, log.log, serve.serve, fleet.agent),
    *(explain.explain, store.store, wait.wait),
]


@click.group(commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="ambient %(version)s")
def ambient() -> None:
    """Keep an LLM agent aware of this machine and its workspaces."""


def dispatch() -> int:
    """Run the command, and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.basicConfig(format="ambient: %(message)s", level=logging.WARNING)
    try:
        code = ambient.main(prog_name="ambient", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        code = 2
    except (click.Abort, KeyboardInterrupt):
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    except click.ClickException as error:
        code = _refuse(error.format_message())
    except (OSError, ValueError, MissingExtra) as error:
        code = _refuse(cause_of(error))
    return code or 0


def _refuse(cause: str) -> int:
    click.echo(f"ambient: {one_line(without_password(cause))}", err=True)
    return 2
