"""Whose uncommitted work is where: the `Others:` line, overlaps, and what is the agent's own."""

import os
from collections.abc import Iterator, Sequence

from ambient_awareness.coding.files.uncommitted import Uncommitted, checkout_of
from ambient_awareness.coding.files.words import listed
from ambient_awareness.coding.memo import Memo
from ambient_awareness.coding.muting import is_muted
from ambient_awareness.coding.others.cards import Card, Others
from ambient_awareness.coding.others.overlaps import Overlap, overlaps
from ambient_awareness.coding.tools.paths import name_in
from ambient_awareness.renderers.escaping import clean, path_end
from ambient_awareness.renderers.line import Line, joined
from ambient_awareness.state import State
from ambient_awareness.state.durations import duration

_PRIORITY = 92  # Above `Git:`, which a model can find out for itself.
_MOST_REMEMBERED = 200


class SharedWork:
    """At one hook, in the conversation's own worktree."""

    def __init__(self, state: State, memo: Memo, others: Others, mute: Sequence[str]) -> None:
        self._memo, self._others, self._mute, self._now = memo, others, mute, state.now
        self._workspace = state.workspaces.get(memo.project)
        self._inside = os.path.join(memo.project, "")

    def settle(self) -> None:
        """An idle agent's card stays as it was, while its edits are committed or discarded."""
        memo, live = self._memo, self._others.live
        git = Uncommitted(self._workspace) if live else None
        memo.settled = [
            key
            for card in live
            for path, time in card.edited.items()
            if git and card.project == memo.project and path.startswith(self._inside)
            if (key := f"{path} {time}") in memo.settled
            or git.is_clean(self._name(path))
            or self._was_committed(path, time)
        ]

    def edits_of(self, card: Card) -> list[str]:
        """Those that are not known to be committed or gone, the latest first."""
        settled = set(self._memo.settled)
        return [path for path, at in reversed(card.edited.items()) if f"{path} {at}" not in settled]

    def who(self, card: Card) -> str:
        return f"{clean(card.agent, 40)}, active {duration(max(self._now - card.active, 0))} ago"

    def others_line(self) -> Line | None:
        """One item for a conversation together with its sub-agents in the same worktree."""
        groups: dict[tuple[str, str], list[Card]] = {}
        for card in self._others.live:
            groups.setdefault((card.family, card.project), []).append(card)
        items, gists = [], []
        for (_, project), cards in groups.items():
            agent, _, active = self.who(cards[0]).rpartition(", ")
            agent += f" in worktree {_worktree(project)}" * (project != self._memo.project)
            paths = dict.fromkeys(path for card in cards for path in self.edits_of(card))
            names = [path_end(name_in(project, path), 80) for path in paths]
            edits = f"has edited {listed(names)}" if names else None
            items.append(joined([agent, active, edits], ", "))
            gists.append(f"{agent} {sorted(names)}")
        if not items:
            return None
        is_news = any(family not in self._memo.met for family, _ in groups)
        line = Line("others", "Others", items=items, separator=" | ", gist=repr(sorted(gists)))
        line.priority, line.urgent = _PRIORITY, is_news
        return line

    def note_met(self) -> None:
        self._memo.met = sorted({card.family for card in self._others.live})

    def whose_edits(self) -> list[str]:
        """For a history that has lost them. `Git:` only says which files are modified."""
        memo, rows = self._memo, []
        if own := [path for path in reversed(memo.uncommitted()) if path.startswith(self._inside)]:
            rows.append(f"Your own uncommitted edits: {self._listed(own)}")
        for cause in list(dict.fromkeys(memo.theirs.values()))[:3]:
            paths = [path for path, each in reversed(memo.theirs.items()) if each == cause]
            rows.append(f"Changed earlier {cause}, and not committed: {self._listed(paths)}")
        return rows

    def new_overlaps(self) -> Iterator[str]:
        """Sentences on other places that change the files which it has. Each comes once."""
        memo = self._memo
        edited = [self._name(path) for path in memo.edited if path.startswith(self._inside)]
        places: dict[Overlap, list[str]] = {}
        for each in overlaps(memo.project, edited) if edited else ():
            key = f"{each.place} {each.name} {each.version}"
            if key not in memo.overlaps and not is_muted(each.name, self._mute):
                memo.overlaps = [*memo.overlaps, key][-_MOST_REMEMBERED:]
                places.setdefault(each._replace(name="", version=""), []).append(each.name)
        for where, names in places.items():
            what = f"changes {self._listed(names)}, which you have modified"
            if not where.worktree:
                yield f"{clean(where.place, 60)} now {what} (it is at {clean(where.latest, 70)})"
                continue
            there = (card.agent for card in self._others.live if card.project == where.worktree)
            agent = next((f", where another agent ({clean(e, 40)}) works," for e in there), "")
            yield f"Worktree {_worktree(where.worktree)}{agent} also {what}"

    def _was_committed(self, path: str, time: float) -> bool:
        checkout = checkout_of(self._workspace)
        commits = checkout.commits if checkout else ()
        return any(each.time > time and self._name(path) in each.paths for each in commits)

    def _name(self, path: str) -> str:
        return name_in(self._memo.project, path)

    def _listed(self, paths: list[str]) -> str:
        return listed(path_end(self._name(path), 80) for path in paths)


def _worktree(path: str) -> str:
    return clean(os.path.basename(path), 60)
