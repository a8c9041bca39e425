"""The answer to one hook. It keeps nothing itself, so a daemon, a server or the hook may run it."""

import os
from contextlib import suppress
from typing import Any

import orjson

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.coding.calls import Reply, Request
from ambient_awareness.coding.claims import Claim
from ambient_awareness.coding.environments import PATIENCE
from ambient_awareness.coding.memo import Memo
from ambient_awareness.coding.own_runs import runs_of
from ambient_awareness.coding.telling import Telling
from ambient_awareness.conversation.marks import read_mark, write_mark
from ambient_awareness.events import TestsRan, TurnCommitted, UserMessage, encode
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state import State

_MOST_RUNS = 4


def answer(aware: Awareness, request: Request, *, is_fresh: bool = False) -> Reply:
    """Any thread. `is_fresh` says that `aware` has only just read the workspace."""
    engine, call, memo = aware.engine, request["call"], Memo.load(request["session"])
    moment, arrived, user = call["moment"], engine.now(), aware.state.settings.user_for(UNNAMED)
    memo.move_to(request["project"])
    if memo.knows_place is None:
        is_at_top = os.path.realpath(call.get("cwd") or memo.project) == memo.project
        memo.knows_place = request["knows_place"] and is_at_top
    _follow_history(memo, request)
    if request["keep_prompts"]:
        _keep_words(aware, memo, request, user)
    if moment in ("end", "lost"):
        return {"text": "", "session": memo.dump()}
    runs = _close_claim(memo, request, arrived) if moment == "after" else []
    is_current = is_fresh or engine.catch_up(PATIENCE)
    runs = _with_earlier(runs, memo, engine.reader.page.state)
    if runs:  # After the reports that they wrote, which they are witnesses beside.
        for run in runs:
            aware.emit(run)
        if is_fresh:
            aware.flush(PATIENCE)
        else:
            engine.catch_up(PATIENCE)
    now, text = engine.now(), ""
    for claim in memo.claims:
        if is_current and claim.end is not None and claim.seen is None:
            claim.seen = now
        claim.has_lapsed |= claim.end is None and now > claim.until
    if moment == "before":
        behind = Telling(engine, request, memo).lines_behind()
        claim = Claim(call.get("tool", {}).get("id", ""), now, is_current, behind=behind)
        claim.read(call.get("tool", {}), call.get("cwd") or memo.project, memo.project)
        memo.claims.append(claim)
    elif not call.get("is_mute"):
        text = Telling(engine, request, memo).tell()
    memo.looked = now
    engine.store_news(PATIENCE)  # Or after a kill it would be found, and told, again.
    return {"text": text, "session": memo.dump()}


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


def _follow_history(memo: Memo, request: Request) -> None:
    call = request["call"]
    moment = call["moment"]
    if moment == "lost" or (moment == "start" and not call.get("is_resumed")):
        memo.has_lost_lines = True
    if moment in ("prompt", "end"):
        memo.told = {}
        for claim in memo.claims:
            claim.lapse()
    # A prompt with no tool call or end after it was interrupted, and may have left the history.
    start = read_mark(memo.unconfirmed) if moment == "prompt" else None
    if start and (mark := read_mark(memo.mark)):
        memo.mark = write_mark(mark._replace(log=start.log, position=start.position))
        memo.postponed = memo.offered
    memo.unconfirmed = None


def _keep_words(aware: Awareness, memo: Memo, request: Request, user: str) -> None:
    call = request["call"]
    if call["moment"] == "prompt":
        memo.turn = os.urandom(6).hex() if "text" in call else None
        if memo.turn:
            aware.emit(UserMessage(text=call["text"], user=user, turn=memo.turn))
    elif call["moment"] == "end" and memo.turn:
        aware.emit(TurnCommitted(turn=memo.turn, user=user, read=0, reply=call.get("text")))
        memo.turn = None


def _close_claim(memo: Memo, request: Request, now: float) -> list[TestsRan]:
    """Returns the test runs that the tool's result shows."""
    tool, cwd = request["call"].get("tool", {}), request["call"].get("cwd") or memo.project
    waiting = (each for each in memo.claims if each.end is None and each.id == tool.get("id", ""))
    if (claim := next(waiting, None)) is None:
        memo.claims.append(
            claim := Claim("", memo.looked or now, is_timed=False, is_announced=False)
        )
    if claim.cwd is None:
        claim.read(tool, cwd, memo.project)
    claim.end, claim.has_lapsed = now, False
    if tool.get("failed") and "command" not in tool:
        claim.paths = []
    else:
        claim.withheld = []
    runs = [] if tool.get("is_running") else runs_of(tool, claim, request)
    if runs:
        claim.sections.append("tests")
    return runs
