"""What the live page lists, and what it says of what it leaves out."""

import pytest

from ambient_awareness import events
from tests.browsing import expect, is_wider_than_its_window

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_health_covers_the_alerts_that_are_listed_and_0_turns_an_option_off(aware, http, page):
    aware.emit(events.SystemLoad(cpu=12, ram=34))
    aware.emit(events.Problem(key="db", text="down", severity="critical", user="alice"))
    aware.flush()
    page.goto(f"{http.base_url}?everyone=0&samples=false#token=secret")
    expect(page.locator("#alerts")).to_contain_text("Other users have 1 alert")
    expect(page.locator("#health")).to_have_text("HEALTHY")
    assert not page.is_checked("#everyone") and not page.is_checked("#samples")
    assert "CPU 12%" not in page.text_content("#events")
    page.check("#everyone")
    expect(page.locator("#health")).to_have_text("CRITICAL")
    page.reload()
    expect(page.locator("#everyone")).to_be_checked()


def test_another_users_flood_leaves_the_shared_events_and_is_owned_up_to(aware, live):
    aware.emit(events.Note(text="for everyone"))
    expect(live.locator("#events")).to_contain_text("for everyone")
    expect(live.locator("#events")).not_to_contain_text("kept")
    for number in range(2020):
        aware.emit(events.Note(text=f"note {number}", user="bob"))
    expect(live.locator("#events")).to_contain_text("Some older events were not kept")
    expect(live.locator("#events")).to_contain_text("for everyone")


def test_a_filter_counts_what_it_leaves_out(aware, live):
    for number in range(8):
        aware.emit(events.Problem(key=f"p{number}", text=f"problem {number}"))
    expect(live.locator("#alert-count")).to_have_text("8")
    for word, count in [("problem 3", "1 of 8"), ("no such", "0 of 8")]:
        live.fill("#find", word)
        expect(live.locator("#alert-count")).to_have_text(count)


def test_a_silence_shows_the_key_as_it_is_spelt(aware, live):
    aware.emit(events.Problem(key="pay[card]*", text="fails"))
    live.get_by_role("button", name="Silence").click()
    expect(live.locator(".alert")).to_contain_text("Silenced until")
    aware.emit(events.ProblemCleared(key="pay[card]*"))
    aware.emit({"kind": "alert_silenced", "key": "db*", "seconds": 60})
    expect(live.locator("#alerts > .line > span")).to_have_text(
        ["Silenced until 15:00:00: pay[card]*", "Silenced until 14:01:00: keys like db*"]
    )
    assert "[[]" not in live.text_content("#page")


def test_an_alert_opens_to_its_whole_evidence_which_is_kept_up(aware, live):
    trace = "\n".join(f'  File "f{n}.py", line {n}, in <module>' for n in range(190))
    text = f"{'mail is stuck ' * 40}in the middle{' of the night' * 40}"
    aware.emit(events.Change(what="relay", old="3.1", new="3.2", evidence=f"+{MARKUP}\u202e"))
    aware.emit(events.Problem(key="mail", text=text, evidence=trace, user="ann"))
    live.check("#everyone")
    live.click(".alert summary")
    expect(live.locator(".alert details")).to_contain_text("relay 3.1 → 3.2")
    expect(live.locator("#events")).to_contain_text("Changed relay: 3.1 → 3.2")
    assert live.locator(".alert pre").all_text_contents() == [text, trace, f"+{MARKUP}"]
    aware.emit(events.Problem(key="mail", text=text, evidence="451 later", user="ann"))
    expect(live.locator(".alert details")).to_contain_text("451 later")
    live.set_viewport_size({"width": 320, "height": 700})
    assert live.locator("img").count() == 0 and not is_wider_than_its_window(live)


def test_the_evidence_has_the_whole_advice_and_every_change(aware, http):
    advice, diffs = f"{'first ' * 99}the middle{' last' * 99}", [f"+{n}" for n in range(14)]
    for diff in diffs:
        aware.emit(events.Change(what=f"{diff} {'service ' * 20}", new="2", evidence=diff))
    aware.emit(events.Problem(key="db", text="slow"))
    aware.flush()
    aware.emit(events.InvestigationFinished(key="db", recommendation=advice))
    aware.flush()
    (row,) = http.get("view", params={"open": "alert db"}).json()["alerts"]["rows"]
    assert {advice, *diffs} <= {each["body"] for each in row["evidence"]}
    assert "more changes)" in aware.explain("db")


def test_a_message_can_be_read_as_far_as_it_is_kept(aware, live):
    message = f"{'word ' * 50}\n  {MARKUP} {'more ' * 99}"
    aware.engage(message, user="default")
    live.click("#turns summary")
    expect(live.locator(".message")).to_be_visible()
    assert live.text_content(".message") == f"{message[:500]}…"
    assert live.locator("img").count() == 0
