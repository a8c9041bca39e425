"""The answer to one hook. It keeps nothing itself, so a daemon, a server or the hook may run it."""

import os
from contextlib import suppress
from typing import Any

import orjson

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.coding.calls import Reply, Request, has_lost_lines
from ambient_awareness.coding.environments import PATIENCE
from ambient_awareness.coding.files.copies import Copies
from ambient_awareness.coding.looking import Looking
from ambient_awareness.coding.memo import Memo
from ambient_awareness.coding.others.cards import Others
from ambient_awareness.coding.test_runs.own_runs import runs_of
from ambient_awareness.coding.tools.claims import Claim
from ambient_awareness.conversation.marks import read_mark, write_mark
from ambient_awareness.events import TestsRan, TurnCommitted, UserMessage, encode
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State

_MOST_RUNS = 4
_MOST_IN_BACKGROUND = 5


def answer(aware: Awareness, request: Request, *, is_fresh: bool = False) -> Reply:
    """Any thread. `is_fresh` says that `aware` has only just read the workspace."""
    engine, call, memo = aware.engine, request["call"], Memo.load(request["session"])
    moment, arrived, user = call["moment"], engine.now(), aware.state.settings.user_for(UNNAMED)
    is_first = not memo.project
    memo.move_to(request["project"])
    others = Others(request, memo, arrived)
    if is_first:
        others.arrive()
    if memo.knows_place is None:
        is_at_top = os.path.realpath(call.get("cwd") or memo.project) == memo.project
        memo.knows_place = request["knows_place"] and is_at_top
    _follow_history(memo, request, others, arrived)
    if request["keep_prompts"]:
        _keep_words(aware, memo, request, user)
    if moment in ("end", "lost", "close"):
        if moment == "close":
            Copies(memo, others).erase_contents()
        others.publish(None)
        return {"text": "", "session": memo.dump()}
    claim = _close_claim(memo, request, arrived) if moment == "after" else None
    is_guarded = moment == "before" and request["guard"] != "off"
    is_current = is_fresh or engine.catch_up(PATIENCE, insists=is_guarded)
    runs = _runs_shown(request, claim) if claim else []
    if runs := _with_earlier(runs, memo, engine.reader.page.state):
        for run in runs:  # After the reports that they wrote, which they are witnesses beside.
            aware.emit(run)
        if is_fresh:
            aware.flush(PATIENCE)
        else:
            engine.catch_up(PATIENCE)
    now, text, held = engine.now(), "", ""
    for each in memo.claims:
        if is_current and each.end is not None and each.seen is None:
            each.seen = now
        each.has_lapsed |= each.end is None and now > each.until
    looking = Looking(engine, request, memo, others, is_current=is_current)
    looking.take_in(claim)
    if moment == "before":
        claim, held = looking.begin_tool()
    else:
        text = looking.tell()
    memo.looked = now
    others.publish(claim)
    engine.store_news(PATIENCE)  # Or after a kill it would be found, and told, again.
    if claim and claim.end is None and claim.is_edit and claim.paths:
        engine.expect_edit(claim.paths)
    reply: Reply = {"text": text, "session": memo.dump()}
    return reply | {"held": held} if held else reply


def _with_earlier(runs: list[TestsRan], memo: Memo, state: State) -> list[TestsRan]:
    """While a host holds the store, each pass starts empty, and only the memo has its runs."""
    store, earlier = state.sources.get("store"), []
    if store and store.error:
        with suppress(TypeError, ValueError):  # A damaged memo costs only these.
            earlier = [evolve(TestsRan(**each), is_news=False) for each in memo.runs]
    memo.runs = [*memo.runs, *map(_as_json, runs)][-_MOST_RUNS:]
    return [*earlier, *runs]


def _as_json(run: TestsRan) -> dict[str, Any]:
    fields: dict[str, Any] = orjson.loads(encode(run))
    del fields["kind"]
    return fields


def _follow_history(memo: Memo, request: Request, others: Others, now: float) -> None:
    call = request["call"]
    moment = call["moment"]
    if has_lost_lines(call):
        memo.has_lost_lines, memo.errors = True, {}
    if call.get("is_rewound"):
        memo.untold = memo.lately | memo.untold
    if moment == "start":
        memo.followed = []
    memo.has_other_hooks = call.get("has_other_hooks", memo.has_other_hooks)
    if moment in ("prompt", "end"):
        memo.told, memo.held = {}, []
        for claim in (each for each in memo.claims if each.end is None):
            claim.lapse(now)
            others.publish_claim(claim)
    if moment == "close":  # It does not show that the last prompt arrived, and it may be resumed.
        return
    # A prompt with no tool call or end after it was interrupted or blocked, so it may be lost.
    is_next = moment == "prompt" or (moment == "start" and call.get("is_resumed"))
    if is_next and memo.is_briefing_unconfirmed:
        memo.has_lost_lines = True
    start = read_mark(memo.unconfirmed) if is_next else None
    if start and (mark := read_mark(memo.mark)):
        memo.mark = write_mark(mark._replace(log=start.log, position=start.position))
        memo.untold, memo.remarks = memo.offered | memo.untold, memo.offered_remarks + memo.remarks
    memo.unconfirmed, memo.offered, memo.offered_remarks = None, {}, []
    memo.is_briefing_unconfirmed = False


def _keep_words(aware: Awareness, memo: Memo, request: Request, user: str) -> None:
    call = request["call"]
    if call["moment"] == "prompt":
        memo.turn = os.urandom(6).hex() if "text" in call else None
        if memo.turn:
            aware.emit(UserMessage(text=call["text"], user=user, turn=memo.turn))
    elif call["moment"] == "end" and memo.turn:
        aware.emit(TurnCommitted(turn=memo.turn, user=user, read=0, reply=call.get("text")))
        memo.turn = None


def _close_claim(memo: Memo, request: Request, now: float) -> Claim | None:
    """`None` for a tool that was held, which some agents report as one that failed."""
    tool, cwd = request["call"].get("tool", {}), request["call"].get("cwd") or memo.project
    id = tool.get("id", "")
    claim = next((each for each in memo.claims if each.end is None and each.id == id), None)
    if claim is None:
        was_held = id == memo.held_id
        if was_held and tool.get("failed"):
            return None
        claim = Claim("", memo.looked or now, is_timed=was_held, is_announced=was_held)
        memo.claims.append(claim)
    if claim.cwd is None or "command" in tool:
        claim.read(tool, claim.cwd or cwd, memo.project)
    claim.end, claim.has_lapsed = now, False
    if tool.get("failed") and "command" not in tool:
        claim.paths = []
    else:
        claim.withheld = []
    if claim.is_background or tool.get("is_running"):
        memo.background = [*memo.background, claim][-_MOST_IN_BACKGROUND:]
    return claim


def _runs_shown(request: Request, claim: Claim) -> list[TestsRan]:
    tool = request["call"].get("tool", {})
    runs = [] if tool.get("is_running") else runs_of(tool, claim, request)
    if runs:
        claim.sections.append("tests")
    return runs
