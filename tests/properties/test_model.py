"""Alerts and turns against a plain model, which keeps each user's unread news in a list."""

from collections import Counter
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from ambient_awareness import events
from ambient_awareness.events.base import owned_by
from ambient_awareness.testing import Simulation
from tests.properties.hearing import heard_in

USERS = ("ana", "ben")
users = st.sampled_from(USERS)
keys = st.sampled_from(["db", "api", "disk"])
DECISIONS = ("alert_raised", "alert_escalated", "alert_resolved", "pain")


@dataclass
class Problem:
    severity: str
    id: int
    ticks: int = 0
    escalated: bool = False
    advised: bool = False
    resolved: bool = False


class Piece(NamedTuple):
    number: int
    section: str
    subject: object
    words: str


class AlertsAndTurns(RuleBasedStateMachine):
    @initialize(advice_resolves=st.booleans(), max_tokens=st.sampled_from([550, 250]))
    def begin(self, advice_resolves, max_tokens):
        self.simulation = Simulation({"advice_resolves": advice_resolves, "max_tokens": max_tokens})
        self.advice_resolves = advice_resolves
        self.numbers = count()
        self.problems = {}
        self.decided = Counter()
        self.unread = {user: [] for user in USERS}
        self.open_turns = []

    def tell(self, section, subject, words, user=None):
        piece = Piece(next(self.numbers), section, subject, words)
        for each in [user] if user else USERS:
            self.unread[each].append(piece)

    @rule(key=keys, severity=st.sampled_from(["warning", "critical"]))
    def report_a_problem(self, key, severity):
        self.simulation.emit(events.Problem(key=key, text=f"{key} fails", severity=severity))
        known = self.problems.get(key)
        if known and (known.severity, severity) != ("warning", "critical"):
            known.severity = severity
            return
        self.decided["alert_raised"] += 1
        self.problems[key] = Problem(severity, self.decided["alert_raised"])
        self.tell("alerts", key, f"alert: {key} fails")

    @rule(key=keys)
    def clear_a_problem(self, key):
        self.simulation.emit(events.ProblemCleared(key=key))
        if problem := self.problems.pop(key, None):
            self.decided["alert_resolved"] += not problem.resolved
            self.tell("alerts", key, f"cleared: {key} fails")

    @rule(key=keys, advice=st.sampled_from(["restart", None]), alert=st.none() | st.integers(1, 4))
    def finish_an_investigation(self, key, advice, alert):
        self.simulation.emit(
            events.InvestigationFinished(key=key, alert=alert, recommendation=advice)
        )
        problem = self.problems.get(key)
        if advice and problem and not problem.advised and alert in (None, problem.id):
            problem.advised, problem.resolved = True, self.advice_resolves
            self.decided["alert_resolved"] += problem.resolved
            self.tell("alerts", key, f"'{key} fails': {advice}")

    @rule(ticks=st.integers(1, 4))
    def let_ticks_pass(self, ticks):
        for _ in range(ticks):
            self.simulation.advance(30)
            for key, problem in self.problems.items():
                problem.ticks += 1
                if problem.ticks == 3 and not problem.resolved:
                    problem.escalated = True
                    self.decided.update(["alert_escalated", "pain"])
                    self.tell("alerts", key, f"alert escalated: {key} fails")
                    self.tell("system", key, f" on {key}")
            self.an_alert_escalates_exactly_once_at_the_third_tick()

    @rule(user=st.none() | users, key=st.none() | keys)
    def leave_a_note(self, user, key):
        text = f"note {next(self.numbers)}."
        self.simulation.emit(events.Note(text=text, key=key, **owned_by(user)))
        self.tell("notes", (user, key or text), text, user)

    @rule(user=users)
    def send_a_message(self, user):
        self.simulation.emit(events.UserMessage(text="hi", user=user))
        self.unread[user] = []

    @rule(
        user=users,
        sections=st.sampled_from([None, None, ["notes"], ["alerts", "system"]]),
        human=st.sampled_from([True, True, False]),
    )
    def open_a_turn(self, user, sections, human):
        turn = self.simulation.turn("hi", user=user, sections=sections, human=human)
        read = [each for each in self.unread[user] if not sections or each.section in sections]
        listed, more = heard_in(turn.context)
        check_told(listed, more, read)
        # A note that did not fit waits for the next turn.
        latest = {each.subject: each for each in read if each.section == "notes"}
        read = [each for each in read if each not in latest.values() or each.words in listed]
        self.open_turns.append((turn, user, read if human else []))

    @precondition(lambda self: self.open_turns)
    @rule(which=st.integers(0, 3), well=st.sampled_from([True, True, False]))
    def end_a_turn(self, which, well):
        turn, user, read = self.open_turns.pop(which % len(self.open_turns))
        if well:
            turn.commit()
            self.unread[user] = [each for each in self.unread[user] if each not in read]
        else:
            turn.abort()

    @invariant()
    def an_alert_escalates_exactly_once_at_the_third_tick(self):
        counts = self.simulation.counts
        assert {k: counts[k] for k in DECISIONS} == {k: self.decided[k] for k in DECISIONS}
        alerts = self.simulation.state.alerts
        assert {k: (a.severity, a.escalated, a.state == "resolved") for k, a in alerts.items()} == {
            k: (p.severity, p.escalated, p.resolved) for k, p in self.problems.items()
        }

    @invariant()
    def an_alert_has_one_investigation_and_at_most_two_run(self):
        assert self.simulation.counts["investigation_started"] <= self.decided["alert_raised"]
        assert sum(a.deadline is not None for a in self.simulation.state.alerts.values()) <= 2

    @invariant()
    def each_piece_of_news_reaches_each_user_once_or_is_counted(self):
        for user, unread in self.unread.items():
            briefing = self.simulation.briefing(user)
            check_told(briefing.data["since_last_chat"], 0, unread)
            check_told(*heard_in(briefing.text), unread)


def check_told(listed, more, pieces):
    """The latest piece on each subject is listed or counted, and nothing else is."""
    owed = list({(each.section, each.subject): each.words for each in pieces}.values())
    assert len(listed) + more == len(owed), (listed, more, owed)
    for item in listed:
        if not item.endswith("…"):
            matching = [words for words in owed if words in item]
            assert matching, (item, owed)
            owed.remove(matching[0])


TestAlertsAndTurns = pytest.mark.slow(AlertsAndTurns.TestCase)
TestAlertsAndTurns.settings = settings(max_examples=60, stateful_step_count=40)
