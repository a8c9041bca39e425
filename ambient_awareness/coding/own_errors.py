"""Which errors began just after one of this conversation's edits. That says when, and not why."""

import os

from ambient_awareness.coding.memo import Memo
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State
from ambient_awareness.state.evidence.logs import ErrorKind

_WITHIN = 600  # Seconds. A server may show an error only when it is next asked.


def with_edits_named(state: State, memo: Memo) -> State:
    logs = state.logs
    for name, log in logs.items() if memo.edited else ():
        kinds = log.kinds
        for id, kind in kinds.items():
            if kind.is_active and kind.status != "usual" and (path := _edit(state, memo, kind)):
                kinds = kinds.replace(id, evolve(kind, after_edit_of=path))
        logs = logs if kinds is log.kinds else logs.replace(name, evolve(log, kinds=kinds))
    return state if logs is state.logs else evolve(state, logs=logs)


def _edit(state: State, memo: Memo, kind: ErrorKind) -> str | None:
    """The file that the error names, or else the last to change before it, if that is its own."""
    theirs = memo.theirs.keys() | memo.untold.keys()
    workspace = state.workspaces.get(memo.project)
    changed = {}
    for path in (memo.edited.keys() | theirs) if workspace else ():
        name = path.removeprefix(memo.project + os.sep).replace(os.sep, "/")
        history = workspace.history.get(name, ()) if workspace else ()
        if times := [each.time for each in history if 0 <= kind.since - each.time < _WITHIN]:
            changed[path] = max(times), name
    file = (kind.place or "").partition(":")[0]
    named = [path for path, (_, name) in changed.items() if f"/{name}".endswith(f"/{file}")]
    last = max(named or changed, key=changed.__getitem__, default=None)
    if last is None or last not in memo.edited:
        return None
    # Somebody else may have changed its file too.
    time, name = changed[last]
    return name if last not in theirs or time == memo.edited[last].time else None
