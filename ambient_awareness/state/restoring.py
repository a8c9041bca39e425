"""Taking up a stored state: what was true when it was saved may not be true now."""

from collections.abc import Collection

from ambient_awareness.events import Configured
from ambient_awareness.events.base import LIBRARY, RESTORED
from ambient_awareness.events.frozen import FrozenDict, evolve
from ambient_awareness.state.alerts.alerts import recounted
from ambient_awareness.state.alerts.problems import clear_problem, put_alert, report_problem
from ambient_awareness.state.by_user import NONE_OWNED, Owned
from ambient_awareness.state.core.restarts import samples_in
from ambient_awareness.state.core.shifting import shifted
from ambient_awareness.state.core.sources import SourceRecord
from ambient_awareness.state.durations import DAY, HOUR
from ambient_awareness.state.model import State
from ambient_awareness.state.people.commitments import with_calendars
from ambient_awareness.state.people.sections import NO_RECORD, restore_sections
from ambient_awareness.state.people.user_sections import restore_user_sections

_NOT_LOADED = "this run lacks that section"
_HOLD = DAY
_CHECKS = {"backends": ("backend", "checked"), "processes": ("process", "watched")}


def restore(
    stored: State,
    configured: Configured,
    now: float,
    backends: Collection[str] = (),
    sections: Collection[str] = (),
    is_guest: bool = False,
    processes: Collection[str] = (),
) -> State:
    """The state to begin a run with. `configured` is yet to be folded into it.

    `backends` and `processes` are the names that will be checked, and `sections` those of the
    host's sections. A guest, such as a one-shot command, may lack what the store's next run has.
    """
    if stored.now > now + 1:  # The clock was set back while nothing ran.
        stored = shifted(stored, now - stored.now)
    # What no source will read again could never be corrected.
    workspaces = {}
    for path, each in stored.workspaces.items():
        if path in configured.workspaces:
            source_of = evolve(each, label=configured.workspaces[path]).qualified
            unread = [s for s in ("git", "files") if source_of(s) not in configured.sources]
            workspaces[path] = evolve(each, **dict.fromkeys(unread))
    state = evolve(
        stored,
        now=now,
        observed_at=stored.observed_at and min(stored.observed_at, now),
        resumed_at=now,
        restored_at=now,
        restarts=stored.restarts + 1,
        sources=FrozenDict(
            {name: evolve(each, restored=True) for name, each in stored.sources.items()}
        ),
        workspaces=FrozenDict(workspaces),
        agents=NONE_OWNED,
        settings=configured.settings,
        has_store=configured.has_store,
    )
    state = _without_checks(state, "backends", backends, is_guest)
    # Their source itself drops the processes whose problems are not held.
    if is_guest or any(a.has_ttl and a.key.startswith("process:") for a in state.alerts.values()):
        state = _without_checks(state, "processes", processes, is_guest)
    for field in samples_in(state):
        value = getattr(state, field)
        if isinstance(value, FrozenDict | Owned):
            for key, each in value.items():
                value = value.replace(key, evolve(each, source=RESTORED))
        elif value and value.source != LIBRARY:  # Its own counts were stored with the memory.
            value = evolve(value, source=RESTORED)
        state = evolve(state, **{field: value})
    for key, record in state.sections.items():
        if key in sections and record.reading and record.reading.error == _NOT_LOADED:
            state = _with_reading(state, key, None)
    if is_guest:
        state, absent = _with_problems_held(state, sections, stored.observed_at, now)
        sections = {*sections, *absent}
    state = restore_user_sections(restore_sections(state, sections, now), sections, now)
    return with_work_cut_short(with_calendars(state, configured))


def _without_checks(state: State, field: str, checked: Collection[str], is_guest: bool) -> State:
    """What this run does not check is dropped, but a guest holds a standing problem for a day."""
    kind, verb = _CHECKS[field]
    for name, report in getattr(state, field).items():
        alert = state.alerts.get(key := f"{kind}:{name}")
        is_held = bool(alert and alert.has_ttl)  # These problems have no other cause to expire.
        if alert and is_held and name in checked:
            state = put_alert(state, alert, expires_at=None, has_ttl=False)
        if name in checked or not (report.source == field or is_held):
            continue
        if not (is_guest and alert and alert.standing):
            state = clear_problem(state, key, state.now, f"{kind} {name} is no longer {verb}")
        elif (ends := alert.expires_at or state.now + _HOLD) > state.now:
            state = put_alert(state, alert, expires_at=ends, has_ttl=True)
            continue
        state = evolve(state, **{field: getattr(state, field).without(name)})
    return state


def _with_problems_held(
    state: State, loaded: Collection[str], read_at: float | None, now: float
) -> tuple[State, set[str]]:
    """The problems of absent sections stand for a day, as out of date. Gives those sections."""
    absent = set()
    raised = [(key, each.problems) for key, each in state.sections.items()]
    raised += [(each.section, each.problems) for each in state.user_sections.values()]
    for key, slots in raised:
        for alert in filter(None, map(state.alerts.get, () if key in loaded else slots)):
            absent.add(key)
            if alert.expires_at is None:
                state = put_alert(state, alert, expires_at=now + _HOLD, has_ttl=True)
    for key in absent:
        record = state.sections.get(key, NO_RECORD)
        if not record.reading:
            reading = SourceRecord(read_at=read_at, restored=True, error=_NOT_LOADED)
            state = _with_reading(state, key, reading)
    return state, absent


def _with_reading(state: State, key: str, reading: SourceRecord | None) -> State:
    record = evolve(state.sections.get(key, NO_RECORD), reading=reading)
    return evolve(state, sections=state.sections.put(key, record))


def with_work_cut_short(state: State) -> State:
    """The process that ran its jobs and investigations is gone, so each is owed again."""
    jobs = {
        name: evolve(job, running=False, ran_in=None) if job.running else job
        for name, job in state.jobs.items()
    }
    return with_investigations_cut_short(evolve(state, jobs=FrozenDict(jobs)))


def with_investigations_cut_short(state: State) -> State:
    """None outlives its run, so each that was under way is owed another."""
    for alert in state.alerts.values():
        if alert.deadline is not None:
            state = put_alert(state, alert, deadline=None, cut_short=True)
    return recounted(state)


def after_loss(state: State, text: str, now: float) -> State:
    """Some of the stored state is missing. That is a problem for an hour, as it may hide others.

    A counter may be among what was lost, and must not give out a number that is still in use.
    """
    cursors = [user.furthest for user in state.users.values()]
    numbers = [
        *(item.number for item in state.news),
        *(item.number for user in state.users.values() for item in user.news),
        *(n for each in cursors for n in (each.read, *each.sections.values(), *each.interrupts)),
        *(each.number for each in state.interrupts.values()),
    ]
    fixes = [int(n) for fix in state.fixes.values() if (n := fix.id.partition("-")[2]).isdecimal()]
    state = evolve(
        state,
        news_number=max([state.news_number, *numbers]),
        alerts_raised=max([state.alerts_raised, *(each.id for each in state.alerts.values())]),
        ticks=max([state.ticks, *(each.raised_tick for each in state.alerts.values())]),
        fixes_begun=max([state.fixes_begun, *fixes]),
    )
    return report_problem(state, "store:damaged", text, "warning", now, expires_at=now + HOUR)
