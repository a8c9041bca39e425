"""`ambient mcp` and `ambient hook`."""

import click

from ambient_awareness.cli import options, quick
from ambient_awareness.hooks.agents import NAMES
from ambient_awareness.link import folders


@click.command()
@options.paths
@options.store
@click.option("--user", help="Whose briefing and memories to serve.")
@click.option(
    "--every",
    type=click.FloatRange(min=0.1),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="How often to check for changes while a client listens.",
)
@options.profile
@options.config
def mcp(
    paths: tuple[str, ...],
    store: str | None,
    user: str | None,
    every: float,
    profile: str | None,
    config: str | None,
) -> None:
    """Serve the briefing and its tools to an MCP client, over stdio."""
    from ambient_awareness.service.mcp import mcp_server

    paths = paths or (folders.project_of(),)
    store = folders.find_store(store, paths[0])
    mcp_server(store, paths, user, every, profile, config=config).run()


def _hook_command(agent: str) -> click.Command:
    @click.command(agent, help=f"Answer the {agent} hook that is on stdin.")
    @click.option(
        "--print-config",
        is_flag=True,
        help="Print what `ambient setup` registers.",
    )
    @options.folder
    @options.profile
    @options.config
    def command(print_config: bool, **given: str | None) -> None:
        words = []
        if print_config:
            folders.only_folder(given["store"] or "", "hook")
        for name in ("store", "config", "profile"):
            if value := given[name]:
                is_path = name != "profile" and not folders.is_url(value)
                words += [f"--{name}", folders.absolute(value) if is_path else value]
        if not print_config:
            quick.hook([agent, *words])
        click.echo(_config_text(agent, words))

    return command


def _config_text(agent: str, words: list[str]) -> str:
    from ambient_awareness.hooks.setup import commands, plugin
    from ambient_awareness.hooks.setup.agents import AGENTS

    words = [*commands.new_hook(commands.program(), agent), *words]
    if not (groups := AGENTS[agent].hook_groups(commands.join(words))):
        return plugin.source(agent, words).removesuffix("\n")
    return options.as_json({"hooks": {event: [group] for event, group in groups.items()}})


@click.group(commands=[_hook_command(agent) for agent in NAMES])
def hook() -> None:
    """Brief a coding agent from its hooks."""
