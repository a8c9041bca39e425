"""A turn drains what it showed, and what its profile hid waits for one that shows it."""

import pytest

from ambient_awareness import events


@pytest.fixture(params=["at once", "folded", "restarted"])
def heard(request, make, tmp_path):
    """Takes a turn of Ann's, and gives the words that it heard of."""
    running = [make(store=tmp_path).start()]

    def heard(profile, *given, since=None):
        aware = running[0]
        if given:
            for event in given:
                aware.emit(event)
            assert aware.flush()
        with aware.turn("", user="ann", profile=profile, since=since) as turn:
            heard.mark, lines = turn.mark, turn.context.split("\n")
        if request.param == "folded":
            assert aware.flush()
        elif request.param == "restarted":
            aware.stop()
            running[0] = make(store=tmp_path).start()
        news = " ".join(each for each in lines if each.startswith(("Since", "Interrupts")))
        return {word for word in ("goal", "shared", "public", "private", "hold") if word in news}

    heard("customer")
    return heard


GOAL = events.Goal(name="Deploy", progress=0.5)
NEWS = (
    GOAL,
    events.Note(text="shared"),
    events.Note(text="public", public=True),
    events.Note(text="private", user="ann"),
    events.Interrupt(id="hold", text="hold", user="ann"),
)


def test_a_section_that_the_profile_hides_waits(heard):
    assert heard("ops", *NEWS) == {"shared", "public", "private", "hold"}
    assert [heard(each) for each in ("ops", "full", "coding")] == [set(), {"goal"}, set()]


def test_it_waits_through_a_long_conversation(heard):
    heard("ops", GOAL)
    for number in range(70):
        heard("ops", *[events.Note(text=f"shared {number}")][: number % 10 == 0], since=heard.mark)
    assert heard("full") == {"goal"}


def test_what_a_customer_is_not_shown_waits(heard):
    assert heard("customer", *NEWS) == {"public", "private", "hold"}
    assert [heard(each) for each in ("customer", "full", "full")] == [
        set(),
        {"goal", "shared"},
        set(),
    ]


def test_an_operator_who_looks_under_a_customers_name_takes_nothing_from_them(heard):
    heard("full", *NEWS)
    assert [heard("customer"), heard("customer")] == [{"public", "private", "hold"}, set()]
