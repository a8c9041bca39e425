"""`ambient mcp` and `ambient hook`."""

import os
import shlex
import sys

import click

from ambient_awareness import discovery
from ambient_awareness.cli import options


@click.command()
@options.paths
@options.store
@click.option("--user", default="default", help="Whose briefing to serve.")
@click.option(
    "--every",
    type=click.FloatRange(min=0.1),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="How often to check for changes while a client listens.",
)
@options.profile
def mcp(
    paths: tuple[str, ...], store: str | None, user: str, every: float, profile: str | None
) -> None:
    """Serve the briefing and its tools to an MCP client, over stdio."""
    from ambient_awareness.integrations.mcp import mcp_server

    paths = paths or (discovery.project_of("."),)
    mcp_server(options.store_or_default(store, paths[0]), paths, user, every, profile).run()


@click.group()
def hook() -> None:
    """Brief a coding agent from its hooks."""


@hook.command("claude-code")
@click.option("--print-config", is_flag=True, help="Print the settings to paste.")
@options.store
@options.profile
def claude_code(print_config: bool, store: str | None, profile: str | None) -> None:
    """Answer the SessionStart, UserPromptSubmit or Stop hook that is on stdin."""
    from ambient_awareness.integrations.claude_code import run_hook, settings

    words = ["--store", os.path.abspath(os.path.expanduser(store))] if store else []
    if profile:
        words += ["--profile", profile]
    if not print_config:
        run_hook(words)
    # The agent's shell may not have this environment on its PATH.
    program = os.path.abspath(sys.argv[0]) if os.access(sys.argv[0], os.X_OK) else "ambient"
    click.echo(options.as_json(settings(shlex.join([program, "hook", "claude-code", *words]))))
