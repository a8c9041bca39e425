"""Leaving out of a cut stretch whatever makes no difference to the briefings that it checks."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import orjson

from ambient_awareness.actors.storage.lines import line_of
from ambient_awareness.conversation.briefing import Briefing
from ambient_awareness.events import Configured, SourcePolled
from ambient_awareness.events.core import Settings
from ambient_awareness.scenarios import private_parts
from ambient_awareness.scenarios.replaying import Run
from ambient_awareness.scenarios.watcher import Watcher
from ambient_awareness.state.people.section import Section
from ambient_awareness.state.snapshot import dump_part

_NEEDED = ("now", "settings", "machine_zone", "runs", "custom")
_MOST_PLAYED = 100 << 20  # Bytes in all trials together.


@dataclass(frozen=True)
class Step:
    """One line: an event, or an expectation."""

    fields: dict[str, Any]
    comments: tuple[str, ...] = ()
    is_decision: bool = False
    routine: Hashable | None = None  # A later routine event with the same value stands in for it.


@dataclass(frozen=True)
class Draft:
    header: dict[str, Any]
    snapshot: dict[str, Any]
    steps: tuple[Step, ...]
    extensions: tuple[Section[Any], ...]
    secrets: tuple[str, ...]

    def lines(self) -> Iterator[dict[str, Any]]:
        yield self.header
        yield {"snapshot": self.snapshot}
        yield from (step.fields for step in self.steps)

    def text(self) -> bytes:
        lines = [line_of(self.header), line_of({"snapshot": self.snapshot})]
        for step in self.steps:
            lines += (f"# {each}\n".encode() for each in step.comments)
            lines.append(line_of(step.fields))
        text = b"".join(lines)
        for number, secret in enumerate(self.secrets, 1):
            text = text.replace(secret.encode(), b"run%d" % number)
        return text


def shrunk(draft: Draft, warn: Callable[[str], object]) -> Draft:
    """Each change is tried by a replay, and kept when every checked briefing stays the same."""
    trials = _Trials(draft)
    if trials.wanted is None:
        warn("the stretch does not meet its own expectations; is a section missing?")
        return draft
    undecided = tuple(step for step in draft.steps if not step.is_decision)
    if not trials.keep(header=draft.header | {"decide": True, "config": {}}, steps=undecided):
        warn("deciding anew gives other alerts, so the stretch keeps the recorded decisions")
    _shrink_snapshot(trials, least=2000)  # First what would slow every trial.
    _shrink_steps(trials)
    _shrink_snapshot(trials, least=0)
    trials.most_played = math.inf  # Users' words go however long the stretch is.
    _shrink_exchanges(trials)
    _shrink_words(trials)
    return trials.draft


def passes(draft: Draft) -> bool:
    return _Trials(draft).wanted is not None


class _Trials(Watcher):
    def __init__(self, draft: Draft) -> None:
        self.draft, self._played = draft, 0
        self.most_played: float = _MOST_PLAYED
        self._briefings: list[str] = []
        self.wanted = self._play(draft)

    def checked(self, briefing: Briefing) -> None:
        self._briefings.append(briefing.text.partition("\n")[2])

    def _play(self, draft: Draft) -> list[str] | None:
        lines, self._briefings = [orjson.dumps(each) for each in draft.lines()], []
        self._played += sum(map(len, lines))
        run = Run("", self)
        try:
            run.play(enumerate(map(orjson.loads, lines)), None, None, draft.extensions)
        except ValueError:
            return None
        if run.result.failed:
            return None
        expects = (step.fields["expect"] for step in _checks(draft) if "expect" in step.fields)
        # One that only counts decisions has no need of what its briefing shows.
        return [
            text for text, each in zip(self._briefings, expects, strict=False) if "user" in each
        ]

    def keep(self, **changes: Any) -> bool:
        """Try these changes, and say whether the draft has them now."""
        changed = replace(self.draft, **changes)
        if changed != self.draft and (
            self._played > self.most_played or self._play(changed) != self.wanted
        ):
            return False
        self.draft = changed
        return True


def _shrink_steps(trials: _Trials) -> None:
    def without(is_needless: Callable[[Step], bool]) -> bool:
        return trials.keep(steps=tuple(s for s in trials.draft.steps if not is_needless(s)))

    readers = {step.fields.get("expect", {}).get("user") for step in _checks(trials.draft)}
    without(lambda step: private_parts.is_of_others(step.fields, readers))
    trials.keep(snapshot=private_parts.snapshot_for(trials.draft.snapshot, readers))
    trials.keep(snapshot=private_parts.without_heard_news(trials.draft.snapshot, readers))
    _shrink_polls(trials)
    for kind in dict.fromkeys(step.fields["kind"] for step in trials.draft.steps if step.routine):
        if not without(lambda step: bool(step.routine) and step.fields["kind"] == kind):  # noqa: B023
            trials.keep(steps=_thinned(trials.draft.steps, kind))
    rounded = (
        replace(s, fields=s.fields | {"at": round(s.fields["at"], 3)}) for s in trials.draft.steps
    )
    trials.keep(steps=tuple(rounded))


def _shrink_polls(trials: _Trials) -> None:
    """A source without its polls would seem to hang, so they can only go together."""
    steps = (
        replace(step, fields=step.fields | {"sources": {}})
        if step.fields.get("kind") == Configured.kind
        else step
        for step in trials.draft.steps
        if step.fields.get("kind") != SourcePolled.kind
    )
    snapshot = {name: each for name, each in trials.draft.snapshot.items() if name != "sources"}
    trials.keep(steps=tuple(steps), snapshot=snapshot)


def _checks(draft: Draft) -> Iterator[Step]:
    return (step for step in draft.steps if "kind" not in step.fields)


def _thinned(steps: tuple[Step, ...], kind: str) -> tuple[Step, ...]:
    """Of this kind's routine events, only the last before each expectation."""
    kept, later = [], set[Hashable]()
    for step in reversed(steps):
        if "kind" not in step.fields:
            later.clear()
        elif step.routine and step.fields["kind"] == kind:
            if step.routine in later:
                continue
            later.add(step.routine)
        kept.append(step)
    return tuple(reversed(kept))


def _shrink_snapshot(trials: _Trials, *, least: int) -> None:
    """Each field of at least this size, or else its entries that no expectation names."""
    named = b"".join(orjson.dumps(step.fields) for step in _checks(trials.draft))
    sizes = {name: len(orjson.dumps(value)) for name, value in trials.draft.snapshot.items()}
    for name in sorted(sizes, key=lambda each: -sizes[each]):
        snapshot = trials.draft.snapshot
        value, others = snapshot[name], {k: v for k, v in snapshot.items() if k != name}
        if name == "settings":
            defaults = dump_part(name, Settings())
            chosen = {key: each for key, each in value.items() if each != defaults.get(key)}
            trials.keep(snapshot=snapshot | {name: chosen})
        elif name in _NEEDED or sizes[name] < least or trials.keep(snapshot=others):
            continue
        elif isinstance(value, dict):
            entries = {key: each for key, each in value.items() if orjson.dumps(key) in named}
            trials.keep(snapshot=snapshot | {name: entries})


def _shrink_exchanges(trials: _Trials) -> None:
    """What users said earlier, and were answered, should not end up in a test for nothing."""
    if not (users := trials.draft.snapshot.get("users")):
        return

    def last(exchanges: list[dict[str, Any]], most: int) -> list[dict[str, Any]]:
        return [each | {"reply": None} for each in exchanges[max(0, len(exchanges) - most) :]]

    for most in range(4):
        kept = {n: user | {"exchanges": last(user["exchanges"], most)} for n, user in users.items()}
        if trials.keep(snapshot=trials.draft.snapshot | {"users": kept}):
            return


def _shrink_words(trials: _Trials) -> None:
    """The same for what is said in the stretch."""

    def rewritten(rewrite: Callable[[dict[str, Any]], dict[str, Any]]) -> bool:
        steps = (replace(step, fields=rewrite(step.fields)) for step in trials.draft.steps)
        return trials.keep(steps=tuple(steps))

    rewritten(private_parts.without_reply)
    if rewritten(lambda fields: private_parts.without_prompt(fields, {})):
        return
    shown: dict[str, str] = {}
    for step in _checks(trials.draft):
        if "user" in (expect := step.fields.get("expect", {})):
            shown[expect["user"]] = "\n".join([shown.get(expect["user"], ""), *expect["contains"]])
    rewritten(lambda fields: private_parts.without_prompt(fields, shown))
