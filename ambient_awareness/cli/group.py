"""The commands, and how their errors become exit codes."""

import io
import logging
import os
import sys
from typing import NoReturn

import click

from ambient_awareness import __version__
from ambient_awareness.cli.agents import hook, mcp
from ambient_awareness.cli.daemon import daemon
from ambient_awareness.cli.fleet import agent
from ambient_awareness.cli.live import brief, record, status, watch
from ambient_awareness.cli.replay import replay
from ambient_awareness.cli.reporting import emit
from ambient_awareness.cli.run import run
from ambient_awareness.cli.serve import serve
from ambient_awareness.cli.setup import setup
from ambient_awareness.extras import MissingExtra


@click.group(
    commands=[
        daemon,
        brief,
        status,
        watch,
        record,
        replay,
        serve,
        emit,
        run,
        mcp,
        hook,
        setup,
        agent,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="ambient %(version)s")
def ambient() -> None:
    """Keep an LLM agent aware of this machine and its workspaces."""


def dispatch() -> NoReturn:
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
    except OSError as error:
        code = _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, MissingExtra) as error:
        code = _refuse(str(error))
    sys.exit(code)


def _refuse(cause: str) -> int:
    line = "".join(char if char.isprintable() else " " for char in cause)
    click.echo(f"ambient: {line}", err=True)
    return 2
