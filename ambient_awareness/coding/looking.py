"""What a hook does once the workspace has been read: it takes in the changes, and answers.

Even a hook that can say nothing takes the changes into the memo. So a change from outside is
compared with the conversation's copy before its next tool writes over it.
"""

from ambient_awareness.api.stored import page_for
from ambient_awareness.coding.bookmark import bookmark
from ambient_awareness.coding.calls import Request
from ambient_awareness.coding.causes import Causes
from ambient_awareness.coding.errors import ErrorNews
from ambient_awareness.coding.files.changes import FileChanges
from ambient_awareness.coding.files.copies import Copies
from ambient_awareness.coding.files.env_files import env_news
from ambient_awareness.coding.files.words import rank
from ambient_awareness.coding.guard import HELD, Guard
from ambient_awareness.coding.memo import Memo
from ambient_awareness.coding.muting import is_muted
from ambient_awareness.coding.others.cards import Others
from ambient_awareness.coding.others.shared_work import SharedWork
from ambient_awareness.coding.telling import Telling, tells_errors
from ambient_awareness.coding.tools.claims import Claim
from ambient_awareness.coding.tools.paths import path_in, with_targets
from ambient_awareness.coding.tools.programs import files_read
from ambient_awareness.coding.tools.shell import commands_of
from ambient_awareness.conversation.engine import Engine
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.state.workspace.file_history import entries_in

_MOST_UNTOLD = 500
_MOST_REMARKS = 10
_MOST_SEEN_AT_ONCE = 20


class Looking:
    def __init__(
        self, engine: Engine, request: Request, memo: Memo, others: Others, *, is_current: bool
    ) -> None:
        self._engine, self._request, self._memo, self._others = engine, request, memo, others
        self._is_current, call = is_current, request["call"]
        self._tool, self._cwd = call.get("tool", {}), call.get("cwd") or memo.project
        page = page_for(engine, engine.state.settings.user_for(UNNAMED))
        self._place = bookmark(page.at(engine.now()), request, memo)
        self._state, self._who = self._place.page.state, Causes(memo, others)
        self._work = SharedWork(self._state, memo, others, request["mute"])

    def take_in(self, ended: Claim | None) -> None:
        """`ended` is the claim of the tool that this hook follows."""
        memo, place, mute = self._memo, self._place, self._request["mute"]
        copies = Copies(memo, self._others)
        for top in self._state.workspaces:
            changes = FileChanges(self._state, top, memo, self._who, copies, mute)
            changes.take_in(place.cursor, place.files_known_until)
            if ended:
                is_followed = self._tool.get("is_followed", False)
                changes.note_seen(self._seen_by(ended), is_followed=is_followed)
            if self._is_current:
                changes.settle()
        if (excess := len(memo.untold) - _MOST_UNTOLD) > 0:
            kept = sorted(memo.untold.items(), key=lambda each: rank(memo, *each))[:_MOST_UNTOLD]
            memo.untold, memo.unlisted = dict(kept), memo.unlisted + excess
        if self._is_current:
            self._work.settle()
        if memo.project in self._state.workspaces:
            remarks = [*memo.remarks, *self._work.new_overlaps(), *self._of_env_files()]
            if self._state.logs and tells_errors(place):
                remarks += ErrorNews(self._state, memo, mute, place.audience.user or "").remarks()
            memo.remarks = remarks[-_MOST_REMARKS:]

    def tell(self) -> str:
        telling = self._telling()
        if not self._request["call"].get("is_mute"):
            return telling.tell()
        telling.keep_silent()
        return ""

    def begin_tool(self) -> tuple[Claim | None, str]:
        """Returns its claim unless it is refused, and the reason if it is held."""
        memo, guard, reasons = self._memo, self._request["guard"], []
        if guard != "off" and self._is_current:
            found = Guard(self._place, memo, self._who, self._others, self._work)
            # A person who has said no is asked again.
            find = found.new_reasons if guard == "hold" else found.reasons
            reasons = find(self._tool, self._cwd)
        for untold in memo.untold.values() if reasons else ():
            untold.is_repeated = False  # The reason must be enough by itself.
        telling, id = self._telling(), self._tool.get("id", "")
        if reasons and guard == "hold":  # The person who is asked is not the model.
            memo.held_id = id
            return None, "\n".join(filter(None, [HELD, *reasons, telling.tell()]))
        telling.keep_silent()
        claim = Claim(id, self._engine.now(), self._is_current, behind=telling.lines_behind())
        claim.read(self._tool, self._cwd, memo.project)
        memo.claims.append(claim)
        if claim.paths or claim.verbs:  # It has gone another way, so a later repeat is a new call.
            memo.held = []
        return claim, "\n".join(reasons)

    def _telling(self) -> Telling:
        return Telling(self._engine, self._request, self._memo, self._place, self._who, self._work)

    def _seen_by(self, claim: Claim) -> list[str]:
        """The files that a tool has shown to the model, or that the model has written."""
        tool, cwd = self._tool, claim.cwd or self._cwd
        paths = [path for path in claim.paths if path in self._memo.edited]
        paths += with_targets(cwd, tool.get("reads", ()))
        paths += (path for each in commands_of(tool, cwd) for path in files_read(each))
        return paths[-_MOST_SEEN_AT_ONCE:]

    def _of_env_files(self) -> list[str]:
        memo = self._memo
        sentences, memo.env = env_news(memo.project, memo.env)
        claims = [each for each in memo.claims if not each.has_lapsed]
        listed = entries_in(self._state.workspaces[memo.project])  # Git may have written these.
        return [
            sentence
            for name, sentence in sentences.items()
            if not any(each.names_file(path_in(memo.project, name)) for each in claims)
            if not (any(each.tree for each in claims) and name in listed)
            if not is_muted(name, self._request["mute"])
        ]
