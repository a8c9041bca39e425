"""Users with several histories, through updates, failures, trimming, expiry and restarts."""

import re
import shutil
import tempfile
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from ambient_awareness import Awareness, events
from ambient_awareness.events.base import owned_by
from ambient_awareness.testing import ManualClock
from tests.conversation.chat import Chat
from tests.properties.hearing import heard_in

USERS = ("ana", "ben")
chats = st.tuples(st.sampled_from(USERS), st.sampled_from(["web", "phone"]))
owners = st.sampled_from([None, *USERS])
ttls = st.sampled_from([None, None, 45])


class Conversations(RuleBasedStateMachine):
    @initialize(profile=st.sampled_from(["full", "ops"]), max_tokens=st.sampled_from([550, 200]))
    def begin(self, profile, max_tokens):
        self.config = {"sources": [], "profile": profile, "max_tokens": max_tokens}
        self.store, self.clock = tempfile.mkdtemp(), ManualClock("2026-03-05T09:00:00+00:00")
        self.numbers, self.chats, self.aware = count(), {}, None
        self.things = {}  # For each note or interrupt, its owner and when it expires.
        self.facts = {}
        self.drained = {user: set() for user in USERS}
        self.restart()

    def teardown(self):
        if hasattr(self, "aware"):
            self.aware.stop()
            shutil.rmtree(self.store)

    @rule()
    def restart(self):
        if self.aware:
            self.aware.stop()
        self.aware = Awareness(config=self.config, store=self.store, clock=self.clock).start()
        for chat in self.chats.values():
            chat.aware = self.aware

    def end_of(self, ttl):
        return self.clock.now() + (ttl or 1e9)

    @rule(
        user=owners, ttl=ttls, kind=st.sampled_from(["n", "n", "i"]), times=st.sampled_from([1, 20])
    )
    def report(self, user, ttl, kind, times):
        for _ in range(times):
            name = f"{kind}{next(self.numbers)}"
            fields = {"text": f"({name}) has left the warehouse", "ttl": ttl, **owned_by(user)}
            self.aware.emit(
                events.Note(**fields) if kind == "n" else events.Interrupt(id=name, **fields)
            )
            self.things[name] = user, self.end_of(ttl)

    @rule(user=st.sampled_from(USERS), ttl=ttls)
    def state_a_fact(self, user, ttl):
        self.facts[user] = f"f{next(self.numbers)}", self.end_of(ttl)
        self.aware.emit(
            events.Fact(name="Plan", text=self.facts[user][0], ttl=ttl, **owned_by(user))
        )

    @rule()
    def let_time_pass(self):
        self.clock.advance(30)
        self.aware.tick()

    @rule(which=chats, start=st.integers(0, 3), length=st.integers(1, 3))
    def trim(self, which, start, length):
        if chat := self.chats.get(which):
            lost = chat.messages[2 * start : 2 * (start + length)]
            del chat.messages[2 * start : 2 * (start + length)]
            chat.is_trimmed |= "<awareness>" in str(lost)

    @rule(which=chats, is_prompt=st.booleans(), fails=st.sampled_from([False, False, True]))
    def call_the_model(self, which, is_prompt, fails):
        assert self.aware.flush()
        user, now = which[0], self.clock.now()
        chat = self.chats.get(which) or Chat(self.aware, user=user)
        if "<awareness>" not in str(chat.messages):
            # With no block, it begins where its user has come to.
            chat.heard, chat.is_trimmed = set(self.drained[user]), not is_prompt
        text = (chat.say if is_prompt else chat.use_a_tool)(fails=fails)
        told = names_in(text)
        waiting = re.search(r"^Interrupts: .*\(\+(\d+) more\)$", text, re.MULTILINE)
        counted = heard_in(text)[1] + int(waiting[1] if waiting else 0)
        live = {n for n, (owner, end) in self.things.items() if owner in (None, user) and end > now}
        owed = live - chat.heard
        if chat.is_trimmed:  # What came with a lost block, or in this turn, may be told again.
            assert told <= live and len(owed - told) <= counted
        else:
            assert told <= owed and len(owed - told) == counted
        self.check_the_fact(chat.requests[-1], user)
        if not fails:
            self.chats[which] = chat
            chat.heard |= told
            self.drained[user] |= chat.heard

    @rule(which=chats, kind=st.sampled_from("ni"), ttl=ttls, trims=st.booleans())
    def talk_for_a_while(self, which, kind, ttl, trims):
        """The steps that matter together, which chance seldom puts in a row."""
        self.call_the_model(which, True, False)
        self.state_a_fact(which[0], ttl)
        self.report(which[0], None, kind, 20)
        for is_prompt in (False, True):
            self.call_the_model(which, is_prompt, False)
        if trims:
            self.trim(which, len(self.chats[which].messages) // 2 - 2, 1)
            self.call_the_model(which, True, False)

    def check_the_fact(self, request, user):
        """The last word on it in the request is true, unless the line is said to be left out."""
        said = re.findall(r"Facts: Plan: (f\d+)|(?:Gone|applies): [\w, ]*Facts", str(request))
        fact, end = self.facts.get(user, ("", 0))
        if "Omitted" not in str(request):
            assert (said[-1] if said else "") == (fact if end > self.clock.now() else "")


def names_in(text):
    return set(re.findall(r"\(([ni]\d+)\)", text))


TestConversations = pytest.mark.slow(Conversations.TestCase)
TestConversations.settings = settings(max_examples=30, stateful_step_count=20)
