"""Holding a tool call once, when it would do harm that the conversation has not knowingly chosen.

A false hold costs the user's trust. So any doubt lets the call through.
"""

import os
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ambient_awareness.coding.bookmark import Bookmark
from ambient_awareness.coding.calls import Tool
from ambient_awareness.coding.causes import Causes
from ambient_awareness.coding.files.postponing import may_wait
from ambient_awareness.coding.files.uncommitted import Uncommitted, checkout_of, kinds_on_disk
from ambient_awareness.coding.files.words import cause_of, listed
from ambient_awareness.coding.harms import Harms, may_harm
from ambient_awareness.coding.memo import Memo
from ambient_awareness.coding.others.cards import Others
from ambient_awareness.coding.others.shared_work import SharedWork
from ambient_awareness.coding.tools.git_commands import git_in
from ambient_awareness.coding.tools.paths import is_under, name_in
from ambient_awareness.coding.tools.shell import commands_of
from ambient_awareness.link.folders import project_of
from ambient_awareness.renderers.escaping import clean, path_end
from ambient_awareness.state.core.news_log import items_after

HELD = "This call was held and has not run. If it is made again unchanged, it will run."
_NEED_THE_HEAD = ("commit", "push", "merge", "rebase", "reset")
_OF_THE_HEAD = ("=branch ", "=commits ", "=moved ")
_MOST_HELD = 8
_MOST_CHOSEN = 400


class _Work(NamedTuple):
    """Somebody else's uncommitted change to one file."""

    words: str
    version: float  # A later change is another harm.


class Guard:
    def __init__(
        self, place: Bookmark, memo: Memo, who: Causes, others: Others, work: SharedWork
    ) -> None:
        self._place, self._memo, self._who = place, memo, who
        self._others, self._work = others, work
        self._workspace = place.page.state.workspaces.get(memo.project)

    def reasons(self, tool: Tool, cwd: str) -> list[str]:
        """There are none when the call may run. They state facts, and give no orders."""
        return [*self._of_the_head(tool, cwd), *self._of_files(tool, cwd, [])]

    def new_reasons(self, tool: Tool, cwd: str) -> list[str]:
        """Those that the model has not been given. A call that it repeats has none."""
        memo, given = self._memo, repr([tool.get("command"), tool.get("edits")])
        call = f"{zlib.crc32(given.encode(errors='replace')):08x}"
        if call in memo.held:
            memo.held.remove(call)
            return []
        if reasons := [*self._of_the_head(tool, cwd), *self._of_files(tool, cwd, memo.chosen)]:
            memo.held, memo.chosen = [*memo.held, call][-_MOST_HELD:], memo.chosen[-_MOST_CHOSEN:]
        return reasons

    def _of_the_head(self, tool: Tool, cwd: str) -> Iterator[str]:
        memo, checkout = self._memo, checkout_of(self._workspace)
        if not (checkout and memo.head) or memo.head == [checkout.branch, checkout.head]:
            return
        cursor, news = self._place.cursor, self._place.page.state.news
        found = (
            self._who.of_news(item, memo.claims)
            for item in items_after(news, cursor.unread_from)
            if item.section == "git" and item.subject.startswith(_OF_THE_HEAD)
            if not cursor.has_read(item)
        )
        if not (cause := next((each for each in found if each.is_anothers), None)):
            return
        for git in filter(None, (git_in(each, memo.project) for each in commands_of(tool, cwd))):
            if git.verb in ("switch", "checkout") and not (git.verb == "checkout" and git.paths):
                return  # It says itself where it is to work.
            if git.verb in _NEED_THE_HEAD:
                was, now = (
                    _position(*each) for each in (memo.head, (checkout.branch, checkout.head))
                )
                yield (
                    f"`git {git.verb}` would act on {now}. You last knew HEAD as {was}, "
                    f"and it has since been changed {cause.words}."
                )
                return

    def _of_files(self, tool: Tool, cwd: str, chosen: list[str]) -> Iterator[str]:
        """It leaves out the harms in `chosen`, and adds the others to that."""
        memo = self._memo
        if not ((theirs := self._theirs()) and may_harm(tool, cwd)):
            return
        groups: dict[tuple[str, str], list[str]] = {}
        harms: dict[str, str] = {}
        for top, kinds in self._by_checkout(theirs).items():
            harms |= Harms(top, kinds).of(tool, cwd)
        for path, action in sorted(harms.items()):
            if (harm := f"{action} {path} {theirs[path].version}") not in chosen:
                chosen.append(harm)
                name = path_end(name_in(memo.project, path), 100)
                groups.setdefault((action, theirs[path].words), []).append(name)
        for (action, words), names in list(groups.items())[:4]:
            yield f"It would {action} {words}: {listed(names)}"

    def _by_checkout(self, paths: Iterable[str]) -> dict[str, dict[str, set[str]]]:
        """Another worktree or a submodule may lie inside this project."""
        project, git = self._memo.project, Uncommitted(self._workspace)
        found: dict[str, dict[str, set[str]]] = {}
        for path in paths:
            top = project_of(os.path.dirname(path))
            if is_under(path, project) and not os.path.lexists(f"{top}/.git"):
                top = project
            name = name_in(project, path)
            kinds = git.kinds(name) if top == project else kinds_on_disk(top, path)
            found.setdefault(top, {})[path] = kinds
        return found

    def _theirs(self) -> dict[str, _Work]:
        memo = self._memo
        found = {
            path: _Work(
                f"changes made {cause_of(untold)}, which you had not been told of", memo.heard
            )
            for path, untold in memo.untold.items()
            if untold.is_anothers and not may_wait(memo, path, untold)
        }
        for card in reversed(self._others.live):
            words = f"uncommitted work of another agent ({self._work.who(card)})"
            found |= {path: _Work(words, card.edited[path]) for path in self._work.edits_of(card)}
        return found


def _position(branch: str | None, head: str | None) -> str:
    name = f"branch {clean(branch, 60)}" if branch else "a detached HEAD"
    return f"{name} at {clean(head)[:7]}" if head else name
