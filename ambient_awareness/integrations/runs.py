"""One run of an agent: a block for each model call that needs one, and a commit at the end.

An adapter finds the blocks in its framework's history, and puts the next one in. The rest is here.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypedDict, get_args

from ambient_awareness.conversation.blocks import History, ModelCall
from ambient_awareness.conversation.calls import Conversation
from ambient_awareness.conversation.look import Request
from ambient_awareness.conversation.recent import Recent
from ambient_awareness.conversation.turn import Turn
from ambient_awareness.integrations.common import resolve_user
from ambient_awareness.service.tools import TOOL_SECTIONS, Caller, shown_to, tools_for

Placement = Literal["history", "system"]
Tools = bool | Iterable[str]


class Note(TypedDict):
    """Stored beside a message: the block of one model call, or ""."""

    user: str
    profile: str
    placement: Placement
    block: str
    turn: str


class Briefer:
    """The options of one integration, and what it remembers between runs."""

    def __init__(
        self,
        aware: Conversation,
        placement: Placement,
        profile: str | None,
        sections: Iterable[str] | None,
        tools: Tools,
    ) -> None:
        if placement not in get_args(Placement):
            raise ValueError(f"placement must be 'history' or 'system', not {placement!r}")
        self.aware, self.placement = aware, placement
        checked = aware.engine.request("default", sections, profile)
        self.profile, self.sections = checked.profile, checked.sections
        self._tools = self._tool_names(tools)
        self.undrained: Recent[bool] = Recent()  # Hashes of blocks that the user has not heard.

    def _tool_names(self, tools: Tools) -> list[str]:
        if not tools:
            return []
        shown = shown_to(self.aware, "default", self.profile, self.sections)
        allowed = [name for name, needs in TOOL_SECTIONS.items() if not needs or needs & shown]
        if not isinstance(tools, Iterable):
            return allowed
        names = [tools] if isinstance(tools, str) else list(tools)
        for name in names:
            if name not in TOOL_SECTIONS:
                raise ValueError(f"unknown tool {name!r} (there are: {', '.join(TOOL_SECTIONS)})")
            if name not in allowed:
                needs = " or ".join(sorted(TOOL_SECTIONS[name]))
                raise ValueError(
                    f"the tool {name!r} needs the section {needs}, "
                    "which the profile or the list of sections leaves out"
                )
        return names

    def under(self, caller: Caller | None) -> "Briefer":
        """For a sub-agent's run: with its caller's profile and sections, unless it has its own."""
        if caller is None:
            return self
        nested = copy.copy(self)
        nested.profile = self.profile or caller.profile
        if self.sections is None and caller.sections is not None:
            known = self.aware.engine.sections  # The caller may have another `Awareness`.
            nested.sections = tuple(each for each in caller.sections if each in known)
        return nested

    def caller(self, user: str) -> Caller:
        return Caller(user, self.profile, self.sections)

    def tools(self, running: Callable[[], Caller | None]) -> list[Callable[..., str]]:
        def caller() -> Caller:
            run = running()
            return self.under(run).caller(resolve_user(run and run.user))

        return [each for each in tools_for(self.aware, caller) if each.__name__ in self._tools]

    def run(self, user: str, *, human: bool) -> "Run":
        return Run(
            self, user, self.aware.engine.request(user, self.sections, self.profile, human=human)
        )


class Run:
    """Call `look` before each model call, `shown` once its block is kept, and `commit` at the end.

    A run that fails is simply not committed.
    """

    def __init__(self, briefer: Briefer, user: str, request: Request) -> None:
        self._briefer, self.user, self.request = briefer, user, request
        self._heard: list[str] = []  # The blocks that the user had heard before this run.
        self._looked: tuple[Turn, str] | None = None
        self._turns: list[Turn] = []
        self._turn_id: str | None = None  # Of the turn that updates belong to.
        self._is_retelling = False
        self.blocks: list[str] = []  # Those of this run that the model still needs.

    @property
    def has_begun(self) -> bool:
        return bool(self._turns)

    def history(self) -> History:
        return self._briefer.aware.engine.history(self.request)

    def blocks_in(self, notes: Iterable[Any]) -> list[str]:
        """The block of each stored note, or "" if it was meant for another reader."""
        history = self.history()

        def block_in(note: Any) -> str:
            if not isinstance(note, dict) or note.get("placement") != "history":
                return ""
            block, profile = str(note.get("block", "")), note.get("profile")
            if profile is None:  # Earlier releases did not write down the config's profile.
                profile = history.profile if history.is_ours(block) else "full"
            if not history.has_keys and self.request.profile is None:  # So it is unknown.
                profile = history.profile
            is_theirs = (note.get("user"), profile) == (self.request.user, history.profile)
            return block if is_theirs else ""

        return [block_in(each) for each in notes]

    def look(self, blocks: Sequence[str], prompt: str | None = None) -> str:
        """The block for a model call, or "". A `prompt` begins a turn; else it is an update.

        A `prompt` that comes again is another attempt at the same turn.
        """
        heard = list(blocks)
        if prompt is not None and self.request.human:
            # The model read the blocks of a failed or scheduled run, but the user never heard.
            while heard and self._briefer.undrained.get(hash(heard[-1])):
                heard.pop()
        if not self.has_begun:
            self._heard = heard
        # Trimming may also take this run's own news away before the model has acted on it.
        self._is_retelling = len(heard) < len(blocks) or not set(self.blocks) <= set(blocks)
        rewound_to = self._heard if self._is_retelling else None
        turn, block = self.history().begin(
            ModelCall(blocks, prompt or "", prompt is not None, self._turn_id, False, rewound_to)
        )
        self._looked, self._turn_id = (turn, block or ""), turn.id
        return block or ""

    def look_for_system(self, prompt: str | None = None) -> str:
        """The end of the system prompt: the whole briefing, and the updates since."""
        block = self.look(self.blocks, prompt)
        return block if self._is_retelling else "\n".join([*self.blocks, block]).strip()

    def shown(self) -> Note:
        (turn, block), self._looked = self._looked or (None, ""), None
        if turn and (block or not self._turns):
            self._turns.append(turn)
        briefer = self._briefer
        if block:
            self.blocks = [block] if self._is_retelling else [*self.blocks, block]
            briefer.undrained.put(hash(block), True)
        return Note(
            user=self.request.user,
            profile=self.history().profile,
            placement=briefer.placement,
            block=block if briefer.placement == "history" else "",
            turn=self._turns[0].id if self._turns else "",
        )

    def commit(self, reply: Any) -> None:
        if self._turns:
            self._turns[0].reply(reply)
        for turn in self._turns:
            turn.commit()
        for block in self.blocks if self.request.human else ():
            self._briefer.undrained.pop(hash(block))
