"""`ambient setup`."""

from contextlib import suppress
from pathlib import Path

import click

from ambient_awareness.cli.wording import cause_of
from ambient_awareness.hooks.agents import NAMES
from ambient_awareness.link.folders import project_of

_STILL_FOR_YOU = "It is still set up for all your projects. To remove that, leave out --project."
_STILL_FOR_PROJECT = "It is still set up for this project. To remove that, add --project."


@click.command()
@click.argument("names", metavar="[AGENT]...", nargs=-1, type=click.Choice(NAMES))
@click.option("--project", "is_project", is_flag=True, help="For this project only.")
@click.option("--remove", is_flag=True, help="Take the hooks and the MCP server out again.")
def setup(names: tuple[str, ...], is_project: bool, remove: bool) -> int:
    """Register the hooks and the MCP server with coding agents.

    AGENT is claude-code, codex, gemini, opencode, copilot, qwen or pi. The default is each that is
    installed.
    """
    from ambient_awareness.hooks.setup import commands
    from ambient_awareness.hooks.setup.agents import AGENTS
    from ambient_awareness.hooks.setup.registering import AgentConfig

    names = names or tuple(name for name in NAMES if remove or AGENTS[name].is_found())
    if not names:
        raise ValueError(f"found no coding agent; name one of {', '.join(NAMES)}")
    here = Path(project_of())
    project = here if is_project else None
    code = 0
    for name in dict.fromkeys(names):
        try:
            config = AgentConfig(AGENTS[name], project)
            outcome = config.remove() if remove else config.add(commands.program())
        except (ValueError, OSError) as error:
            click.echo(f"ambient: {name} was left as it is: {cause_of(error)}", err=True)
            code = 2
            continue
        if outcome.changed:
            click.echo(f"{name}: {'removed' if remove else 'set up'}")
        else:
            click.echo(f"{name}: {'nothing to remove' if remove else 'already set up'}")
        for file in outcome.changed:
            click.echo(f"  {file.path}{' (deleted)' if file.text is None else ''}")
            for change in file.changes:
                click.echo(f"    {change}")
        for note in outcome.notes:
            click.echo(f"  {note}")
        if remove:
            with suppress(ValueError, OSError):
                if AgentConfig(AGENTS[name], None if is_project else here).hooks():
                    click.echo(f"  {_STILL_FOR_YOU if is_project else _STILL_FOR_PROJECT}")
    return code
