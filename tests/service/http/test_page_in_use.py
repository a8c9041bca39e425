"""The live page under an operator's hands: the keyboard, a busy server and mistakes."""

import pytest

from ambient_awareness import events
from tests.browsing import click_twice, expect

pytestmark = pytest.mark.slow


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_the_focus_stays_in_an_alert_whose_button_has_gone(aware, live):
    aware.emit(events.Problem(key="db", text="slow"))
    button(live, "Acknowledge").press("Enter")
    expect(live.locator(".alert")).to_be_focused()
    live.keyboard.press("Tab")
    expect(button(live, "Undo")).to_be_focused()


def test_the_focus_stays_in_an_alert_that_moves_up(aware, live):
    for key in "abc":
        aware.emit(events.Problem(key=key, text=f"problem {key}"))
    select = live.locator(".alert", has_text="problem c").locator("select")
    select.focus()
    aware.emit(events.Problem(key="c", text="problem c", severity="critical"))
    expect(live.locator(".alert code")).to_have_text(["c", "a", "b"])
    expect(select).to_be_focused()


@pytest.mark.parametrize("place", [0, 5, 15])
def test_an_open_turn_keeps_its_place_while_others_come(aware, clock, live, place):
    def take_turns(word, count):
        for number in range(count):
            clock.advance(1)
            aware.engage(f"{word} {number}", user="default")
        expect(live.locator("#turns")).to_contain_text(f"{word} {count - 1}")

    def top():
        return row.bounding_box()["y"] - live.locator("#turns").bounding_box()["y"]

    take_turns("Early", 16)
    live.locator("summary").nth(place).click()
    row = live.locator("details[open]")
    before = top()
    take_turns("Late", 25)
    assert top() == pytest.approx(before, abs=2)
    expect(live.locator("summary").first).to_contain_text("Late 24")


def test_a_failed_action_is_named_and_can_be_dismissed(aware, live):
    aware.emit(events.Problem(key="db", text="slow"))
    live.route("**/events", lambda route: route.abort())
    button(live, "Silence").click()
    expect(live.locator("#notice > span")).to_have_text(
        "“Silence” for db may not have been done. No answer came."
    )
    button(live, "Dismiss").click()
    expect(live.locator("#notice")).to_be_hidden()


@pytest.mark.parametrize("query", ["profile=nope", "user=%20"])
def test_an_address_that_is_refused_has_a_way_out(live, http, query):
    live.goto(f"{http.base_url}?{query}")
    expect(live.locator("#warning")).to_contain_text("The server refused")
    live.get_by_role("link", name="Show the default user and profile").click()
    expect(live.locator("#reader")).to_have_text("for default in the profile full")


@pytest.mark.parametrize("key", ["[" * 190, "test_pay[card*]?" + "x" * 300], ids=["full", "cut"])
def test_a_long_key_with_wildcards_is_silenced_alone(aware, live, key):
    aware.emit(events.Problem(key=key, text="noisy"))
    aware.emit(events.Problem(key="other", text="quiet"))
    button(live.locator(".alert", has_text="noisy"), "Silence").click()
    expect(live.locator(".alert", has_text="noisy")).to_contain_text("Silenced until 15:00:00")
    expect(live.locator("#briefing")).to_contain_text("| 1 silenced")


def test_the_load_has_no_figures_once_its_readings_have_stopped(aware, clock, live):
    aware.emit(events.SystemLoad(cpu=12, ram=34))
    expect(live.locator("#legend")).to_have_text("CPU 12%RAM 34%")
    clock.advance(600)
    expect(live.locator("#legend")).to_have_text("CPURAM")


@pytest.mark.parametrize(
    "event",
    [
        events.Problem(key="b", text="down", severity="critical"),
        events.InvestigationFinished(key="a", recommendation="restart it"),
        events.Fact(name="Plan", text="a new line in the briefing"),
    ],
    ids=lambda event: type(event).__name__,
)
def test_a_button_takes_no_click_just_after_it_has_moved(aware, live, event):
    aware.emit(events.Problem(key="a", text="slow"))
    button(live, "Acknowledge").hover()
    button(live, "Acknowledge").evaluate(
        """button => {
            const top = button.getBoundingClientRect().top;
            new MutationObserver(() => {
                if (button.getBoundingClientRect().top === top) return;
                document.body.dataset.takes ??= getComputedStyle(button).pointerEvents;
            }).observe(document.body, { childList: true, subtree: true });
        }"""
    )
    aware.emit(event)
    expect(live.locator("body")).to_have_attribute("data-takes", "none")


def test_a_double_click_on_an_alerts_button_is_one_action(aware, live):
    aware.emit(events.Problem(key="db", text="slow"))
    live.evaluate(
        """() => {
            const send = fetch;
            window.posts = 0;
            window.fetch = (path, options) => ((posts += path === "events"), send(path, options));
        }"""
    )
    for name, then in [("Silence", "Unsilence"), ("Acknowledge", "Undo")]:
        click_twice(button(live, name), button(live, then))
    button(live, "Undo").dblclick()
    expect(button(live, "Acknowledge")).to_be_visible()
    assert live.evaluate("posts") == 3 and aware.state.silences


def test_a_double_click_on_dismiss_does_not_sign_out(aware, live):
    aware.emit(events.Problem(key="db", text="slow"))
    live.route("**/events", lambda route: route.abort())
    button(live, "Silence").click()
    button(live, "Sign out").evaluate("out => { out.onclick = () => (window.isOut = true) }")
    click_twice(button(live, "Dismiss"), button(live, "Sign out"))
    expect(live.locator("#notice")).to_be_hidden()
    assert not live.evaluate("window.isOut")


def test_an_open_turn_that_is_updated_after_many_others_stays_whole(aware, clock, live):
    with aware.turn("The long one", user="default") as turn:
        row = live.locator(f'[data-turn="{turn.id}"]')
        row.locator("summary").click()
        for number in range(25):
            clock.advance(1)
            aware.engage(f"Message {number}", user="default")
        expect(live.locator("#turns")).to_contain_text("Message 24")
        aware.emit(events.Fact(name="Plan", text="gold"))
        aware.flush()
        update = turn.update()
        expect(row).to_contain_text("Update at 14:00:25")
    assert row.locator("pre:visible").all_text_contents() == [turn.context, update]
    expect(row.locator("summary time")).to_have_text("14:00:00")
