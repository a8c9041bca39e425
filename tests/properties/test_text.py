import re
import unicodedata
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambient_awareness.conversation.marks import write_mark
from ambient_awareness.events.core import MIN_TOKENS
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.frozen import evolve
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.profiles import PROFILES
from ambient_awareness.renderers.tokens import count_tokens
from ambient_awareness.scenarios.testing.texts import NASTY, nasty_text
from ambient_awareness.testing import event_sequences
from tests.properties.playing import Order, histories, play, reader_of

HEADER = re.compile(r"\[Awareness — \w{3} [\d-]{10} \d\d:\d\d \(\w+\) UTC[+-]\d\d:\d\d \| [\w ]+\]")
PLAIN_HEADER = re.compile(r"\[\w{3} [\d-]{10} \d\d:\d\d UTC[+-]\d\d:\d\d( \| [\w :,.]+)*\]")
LABELLED = re.compile(r"[A-Z][A-Za-z ]+(\[.*\])?: ")
CEILINGS = st.sampled_from([MIN_TOKENS, 550, 100_000]) | st.integers(MIN_TOKENS, 600)
ALL_AT_ONCE = "".join(text for text in NASTY if len(text) < 20)


def check_characters(text):
    assert text.splitlines() == text.split("\n")
    # Only emoji and some scripts keep a joiner.
    text = re.sub(r"(?<=[^\0-\x7f])[\u200c\u200d]", "", text)
    categories = {unicodedata.category(char) for char in set(text) - {"\n"}}
    assert not categories & {"Cc", "Cf", "Cs", "Zl", "Zp"}
    assert not re.search(r"<[/|]?[a-z]|<[\s/]*awareness", text, re.IGNORECASE)


def check_briefing(text, ceiling, profile):
    assert count_tokens(text) <= ceiling
    check_characters(text)
    header, *rows = text.split("\n")
    assert (HEADER if profile == "full" else PLAIN_HEADER).fullmatch(header)
    assert [row for row in rows if not LABELLED.match(row)] == []
    # A history may report on several workspaces and configure none, which leaves them unnamed.
    of_workspaces = ("Git", "Commits", "Files", "PR", "Run", "Here", "Tests", "Listening")
    labels = [row.partition(": ")[0] for row in rows if not row.startswith(of_workspaces)]
    assert len(labels) == len(set(labels))


def check_every_form(history, ceiling):
    def capped(state):
        return evolve(state, settings=evolve(state.settings, max_tokens=ceiling, sections=None))

    earlier = play(history[: len(history) // 2])
    state = play(history[len(history) // 2 :], earlier)
    before, reader = reader_of(capped(earlier)), reader_of(capped(state))
    for user, profile in product(("default", *state.users), PROFILES):
        briefing = reader.briefing(user, profile)
        check_briefing(briefing.text, ceiling, profile)
        assert ("\nSystem: " in briefing.text) == (profile in ("full", "ops"))
        mark = write_mark(before.read(user, earlier.now, profile=profile).mark())
        changes = reader.read(user, state.now, since=mark, profile=profile)
        check_briefing(changes.text, ceiling, profile)
        check_characters(briefing.telemetry)
        for row in briefing.telemetry.split("\n"):
            assert re.match("- (device|timing|location_name): ", row)


def with_text(event, text):
    """The event with this text in every field that takes any."""
    for name, value in vars(event).items():
        if name not in ("user", "source", "event_id") and isinstance(value, str | None):
            try:
                event = type(event)(**vars(event) | {name: text})
            except ValueError:
                continue
    return Entry().read(event)


@pytest.mark.slow
@settings(max_examples=40)
@given(histories(), CEILINGS)
def test_no_history_breaks_the_ceiling_or_the_lines(history, ceiling):
    check_every_form(history, ceiling)


@pytest.mark.slow
@settings(max_examples=30)
@given(
    event_sequences(library=True, min_size=25),
    st.just(ALL_AT_ONCE) | nasty_text,
    CEILINGS,
)
def test_no_text_in_every_field_breaks_the_ceiling_or_the_lines(history, text, ceiling):
    history = [*history, Order(item="tea", remark="")]
    check_every_form([with_text(event, text) for event in history], ceiling)


@given(st.lists(nasty_text, max_size=3).map("".join), st.integers(5, 200))
def test_cleaned_text_is_short_and_on_one_line(text, limit):
    cleaned = clean(text, limit)
    assert len(cleaned) <= limit
    assert "\n" not in cleaned
    check_characters(f"({cleaned})")
