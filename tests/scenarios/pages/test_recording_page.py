"""The page of a recording in a browser, with no network."""

import re
from pathlib import Path

import pytest

from ambient_awareness import events
from ambient_awareness.scenarios import replay
from tests.browsing import click_twice, expect, is_wider_than_its_window

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def opened(page, ambient, tmp_path):
    def opened(*arguments):
        out = tmp_path / "page.html"
        done = ambient("replay", *arguments, "--html", out)
        assert done.returncode == 0, done.stderr
        page.on("request", lambda request: requests.append(request.url))
        page.context.set_offline(True)
        page.goto(out.as_uri())
        expect(page.locator("#instant")).not_to_be_empty()
        return page

    requests = []
    yield opened
    own = ("data:", "blob:", (tmp_path / "page.html").as_uri())
    assert [each for each in requests if not each.startswith(own)] == []


@pytest.fixture
def day(make, clock, tmp_path):
    """Over two chunks of frames, with a problem from 15:00 to 15:30, and each turn's texts."""
    aware, told = make(record=tmp_path / "day.jsonl").start(), {}
    for step in range(240):
        aware.emit(events.SystemLoad(cpu=20 + step % 3, ram=40))
        if step == 120:
            aware.emit(events.Problem(key="db", text=MARKUP, severity="critical"))
        if step == 180:
            aware.emit(events.ProblemCleared(key="db"))
        aware.flush()
        if step in (10, 130):
            with aware.turn(f"Question {step}", user="ann", facts={"Step": step}) as turn:
                aware.emit(events.Note(text=f"news {step}"))
                aware.flush()
                told[turn.id] = [turn.context, turn.update()]
        clock.advance(30)
    aware.stop()
    return tmp_path / "day.jsonl", told


def scrub(page, share):
    page.locator("#strip").hover()  # A reload may have scrolled it out of view.
    box = page.locator("#strip").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * share, box["y"] + 20, steps=5)
    page.mouse.up()


def test_scrubbing_shows_the_briefing_and_alerts_of_that_instant(day, opened):
    page = opened(day[0], "--profile", "ops")
    expect(page.locator("#instant")).to_have_text("2026-03-05 16:00:00")
    expect(page.locator("#reader")).to_have_text("for default in the profile ops")
    assert page.locator(".alert").count() == 0
    scrub(page, 0.627)
    expect(page.locator("#instant")).to_have_text("2026-03-05 15:15:00")
    assert (
        page.text_content("#briefing") == replay(day[0], at="15:15", profile="ops").briefing().text
    )
    expect(page.locator(".alert.critical")).to_contain_text(MARKUP)
    expect(page.locator("#events")).to_contain_text("Escalated: ")
    assert page.get_attribute("#alert-lane .critical", "d") == "M500 0.5H750"
    assert page.get_attribute("#turn-lane path", "d").count("M") == 2
    assert page.get_attribute("#cpu", "d").count("L") == 239 and page.locator("img").count() == 0
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#instant")).to_have_text("2026-03-05 15:14:30")
    page.select_option("#zoom", label="10 minutes")
    expect(page.locator("#axis")).to_contain_text("15:09:30")


def test_a_change_is_marked_and_jitter_is_none(day, opened):
    page = opened(day[0], "--profile", "ops")
    page.get_by_label("Previous change").click()
    scrub(page, 0.45)
    expect(page.locator("#instant")).to_contain_text("14:5")
    page.get_by_label("Next change").click()
    expect(page.locator("#instant")).to_have_text("2026-03-05 15:00:00")
    marked = [each.split(":")[0] for each in page.locator(".added").all_text_contents()]
    assert marked == ["Alerts", "System"]
    expect(page.locator("#removed")).to_contain_text("System: HEALTHY")


def test_each_turn_opens_to_its_exact_texts_and_can_be_found(day, opened):
    page = opened(day[0])
    for id, texts in reversed(day[1].items()):
        page.get_by_label("Previous turn").click()
        expect(page.locator("details[open]")).to_have_attribute("data-turn", id)
        assert page.locator("details[open] pre").all_text_contents() == texts
    expect(page.get_by_label("Previous turn")).to_be_disabled()
    page.fill("#find", "question 130")
    page.locator("summary", has_text="Question 130").click()
    page.get_by_role("button", name="Go to this instant").click()
    expect(page.locator("#instant")).to_have_text("2026-03-05 15:05:00")
    page.set_viewport_size({"width": 320, "height": 700})
    assert not is_wider_than_its_window(page)


def test_parts_in_any_order_and_a_clock_that_is_set_back_lie_on_one_axis(
    make, clock, opened, tmp_path
):
    for text in ("first run", "second run"):
        aware = make(record=tmp_path / "day.jsonl").start()
        aware.emit(events.Note(text=text))
        clock.advance(600)
        if text == "second run":
            clock.step(-86_400)
            clock.advance(60)
        aware.stop()
    page = opened(tmp_path / "day.jsonl", tmp_path / "day.0001.jsonl")
    expect(page.locator("#instant")).to_have_text("2026-03-04 14:21:00")
    expect(page.locator("#events")).to_contain_text("The clock was set back by 1d")
    scrub(page, 0.25)
    expect(page.locator("#instant")).to_have_text("2026-03-05 14:05:00")
    expect(page.locator("#briefing")).to_contain_text("first run")


def test_a_released_recording_says_that_it_lacks_turns(opened):
    page = opened(next((Path(__file__).parents[2] / "fixtures" / "format-1").glob("*.jsonl*")))
    expect(page.locator("#turns")).to_contain_text("lacks what its turns were told")
    expect(page.locator("#file")).to_have_text("recording.jsonl")


def test_a_cut_off_file_says_so_after_many_other_warnings(make, opened, tmp_path):
    path = tmp_path / "day.jsonl"
    make(record=path).start().stop()
    unknown = "".join(f'{{"at": 1, "kind": "of_a_host_{n}"}}\n' for n in range(6))
    path.write_text(path.read_text() + unknown + '{"at": 2, "ki')
    expect(opened(path).locator("#warnings")).to_contain_text("cut off here")


@pytest.fixture
def two_users(make, clock, tmp_path):
    """Alice has a plan, a critical problem and a long message. Many turns follow hers."""
    aware = make(record=tmp_path / "two.jsonl").start()
    aware.emit(events.SystemLoad(cpu=12, ram=34))
    aware.emit(events.Fact(name="Plan", text="platinum", user="alice"))
    aware.emit(events.Problem(key="card", text="declined", severity="critical", user="alice"))
    aware.flush()
    clock.advance(60)
    aware.engage(f"{'word ' * 200}\n  zebra {MARKUP}", user="alice", profile="customer")
    for number in range(210):
        clock.advance(1)
        aware.engage(f"Question {number}", user="bob")
    aware.stop()
    return tmp_path / "two.jsonl"


def test_a_search_reads_whole_messages_and_what_was_told(two_users, opened):
    page = opened(two_users)
    for words, count in [("WORD zebra", 1), ("bob", 210), ("platinum", 1)]:
        page.fill("#find", words)
        expect(page.locator("#turn-count")).to_have_text(f"{count} of 211")
    page.click("#turns summary")
    assert page.text_content(".message") == f"{'word ' * 200}\n  zebra {MARKUP}"
    assert page.locator("img").count() == 0


def test_the_health_covers_every_users_alerts(two_users, opened):
    page = opened(two_users)
    expect(page.locator(".alert.critical")).to_contain_text("alice")
    expect(page.locator("#health")).to_have_text("CRITICAL")


def test_a_turns_instant_has_its_users_briefing_and_a_link_that_lasts(two_users, opened):
    def shows(instant, reader):
        expect(page.locator("#instant")).to_contain_text(instant)
        expect(page.locator("#reader")).to_have_text(reader)

    page = opened(two_users)
    page.fill("#find", "alice")
    expect(page.locator("#turns summary")).to_have_count(1)
    page.click("#turns summary")
    click_twice(page.get_by_role("button", name="Go to this instant"), page.locator("summary"))
    expect(page).to_have_url(re.compile("#turn="))
    for _ in range(2):
        shows("14:01:00", "for alice in the profile customer")
        expect(page.locator("#briefing")).to_contain_text("platinum")
        expect(page.locator("details[open]")).to_contain_text("zebra")
        page.reload()
    shows("14:01:00", "for alice in the profile customer")
    scrub(page, 0.502)
    expect(page).to_have_url(re.compile("#at="))
    page.reload()
    shows("14:02:15", "for default in the profile full")
    assert "platinum" not in page.text_content("#briefing")


def test_quick_clicks_on_a_step_each_count(two_users, opened):
    page = opened(two_users)
    page.get_by_label("Previous turn").click()
    expect(page.locator("details[open]")).to_contain_text("Question 209")
    page.get_by_label("Previous turn").dblclick()
    expect(page.locator("details[open]")).to_contain_text("Question 207")
