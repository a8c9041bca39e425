"""What is known of each workspace. `git.py` and `files.py` fold the reports into it."""

from typing import NamedTuple

from ambient_awareness.events import Configured
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import EMPTY, FrozenDict, evolve
from ambient_awareness.events.git import GitStatus
from ambient_awareness.events.values import Value
from ambient_awareness.events.workspace import FileEntry, FilesStatus
from ambient_awareness.state.core.keeping import keep
from ambient_awareness.state.subject import FieldsOf, State, Subject
from ambient_awareness.state.trie import NO_ENTRIES, Trie


class Change(NamedTuple):
    """One change to a file, which came just before the news item `number`."""

    number: int
    time: Instant
    before: FileEntry | None  # `None` when there was no such file.
    is_news: bool


class Workspace(Value, kw_only=True):
    """`label` is empty for an only workspace; its sources are `git[label]` and `files[label]`.

    `git` and `files` are whole reports with every change applied, and `None` until there is one.
    """

    label: str = ""
    git: GitStatus | None = None
    files: FilesStatus | None = None
    # For the latest changes that nobody has heard of: the news number, and what the file was.
    # They decide whether a report takes a number, and a recording's turns name news by number.
    originals: FrozenDict[str, tuple[int, FileEntry | None]] = EMPTY
    # What the agent edits: when it said so, and whether its turn has ended.
    claims: FrozenDict[str, tuple[Instant, bool]] = EMPTY
    history: Trie[str, tuple[Change, ...]] = NO_ENTRIES  # Each file's last changes, oldest first.
    history_from: tuple[int, Instant] | None = None  # It has all after this news number and time.
    forgotten_until: Instant = 0.0  # The time of the latest change that made room in it.

    def qualified(self, name: str) -> str:
        return f"{name}[{self.label}]" if self.label else name

    @property
    def where(self) -> str:
        """Words for news that say which workspace is meant."""
        return f" in {self.label}" if self.label else ""


SUBJECT = Subject("workspaces")


class Fields(FieldsOf, subject=SUBJECT):
    workspaces: FrozenDict[str, Workspace] = EMPTY


@SUBJECT.folds(Configured)
def _configured(state: State, event: Configured, at: float) -> State:
    workspaces = {
        path: evolve(state.workspaces.get(path, Workspace()), label=label)
        for path, label in event.workspaces.items()
    }
    return evolve(state, workspaces=FrozenDict(workspaces))


def workspace_at(state: State, path: str) -> Workspace:
    """A scenario or a host may report on a workspace that was never configured."""
    if path in state.workspaces:
        return state.workspaces[path]
    return Workspace(label=path.rstrip("/").rpartition("/")[2] if state.workspaces else "")


def as_prefix(path: str) -> str:
    """What every path under this folder starts with, in forward slashes."""
    return path.replace("\\", "/").rstrip("/") + "/"


def update_workspace(state: State, path: str, **changes: object) -> State:
    workspace = evolve(workspace_at(state, path), **changes)
    if path in state.workspaces:  # It keeps its place, so that the lines keep their order.
        return evolve(state, workspaces=state.workspaces.replace(path, workspace))
    return keep(state, "workspaces", path, workspace)
