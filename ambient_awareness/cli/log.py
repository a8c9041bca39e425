"""`ambient log`."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from ambient_awareness.cli.daemon import path
from ambient_awareness.cli.wording import one_line
from ambient_awareness.link import folders, journal

_EVERY = 0.25  # Seconds between looks at the file.


@click.command()
@path
@click.option("--conversation", metavar="ID", default="", help="Only those whose id begins so.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing, until Ctrl-C.")
def log(path: str, conversation: str, follow: bool) -> None:
    """Show what each coding agent in this repository was told, and which calls were held."""
    project, is_empty = folders.project_of(path), True
    with suppress(KeyboardInterrupt):
        for record in (_followed if follow else journal.read)(folders.told_log_of(project)):
            if str(record.get("conversation")).startswith(conversation):
                with suppress(LookupError, TypeError, ValueError, OverflowError):  # A damaged one.
                    click.echo(_entry(record, project))
                    is_empty = False
    if is_empty and not follow:
        whom = f" for a conversation {conversation}" if conversation else ""
        click.echo(one_line(f"Nothing is logged{whom} in {project}."), err=True)


def _followed(file: str) -> Iterator[dict[str, Any]]:
    """Records are compared, and not counted, as the journal forgets its start."""
    seen: set[str] = set()
    read_version = ""
    while True:
        if (version := journal.version_of(file)) != read_version:
            records = {repr(record): record for record in journal.read(file)}
            yield from (record for key, record in records.items() if key not in seen)
            seen, read_version = set(records), version
        time.sleep(_EVERY)


def _entry(record: dict[str, Any], project: str) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record["time"]))
    head = f"{when}  {record['kind']}  {record['agent']}  {record['conversation']}"
    if record["project"] != project:
        head += f"  in {record['project']}"
    lines = [head, *(f"  {line}" for line in str(record["text"]).split("\n"))]
    return "\n".join(map(one_line, lines)) + "\n"
