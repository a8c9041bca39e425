"""Coding conversations on the live page, and who gets to see them."""

import json
from pathlib import Path

import pytest

from ambient_awareness.link import folders, journal
from ambient_awareness.link.folders import told_log_of
from tests.browsing import expect, is_wider_than_its_window

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def log(git, clock):
    def log(conversation, text, **fields):
        path = Path(folders.told_log_of(str(git.path)))
        path.parent.mkdir(parents=True, exist_ok=True)
        record = {"time": clock.now(), "agent": "codex", "project": str(git.path), "kind": "told"}
        journal.append(str(path), record | {"conversation": conversation, "text": text} | fields)
        clock.advance(1)

    return log


@pytest.fixture
def aware(make, git):
    return make(git.path).start()


def test_a_real_hooks_conversation_has_what_it_was_told_and_what_was_held(
    server, git, ambient, page
):
    def hook(event, **fields):
        given = {"hook_event_name": event, "session_id": "one", "cwd": str(git.path), **fields}
        done = ambient("hook", "claude-code", "--store", server.store, input=json.dumps(given))
        return json.loads(done.stdout)["hookSpecificOutput"]

    told = hook("UserPromptSubmit", prompt="Hi")["additionalContext"]
    page.goto(f"{server.url}/#token={server.token}")
    page.click("#conversations summary")
    git("checkout", "-b", "elsewhere")
    held = hook("PreToolUse", tool_name="Bash", tool_input={"command": "git commit -am x"})
    expect(page.locator("#conversations summary")).to_contain_text(
        "claude-codeone1 heldtold 1 time"
    )
    expect(page.locator("#conversations pre")).to_have_text(
        [told, held["permissionDecisionReason"]]
    )


def test_outside_text_stays_text_and_fits_a_phone(log, live):
    log(MARKUP * 9, f"{MARKUP}\n  1 + \x1b[2Jx\u202e", agent=MARKUP, project=MARKUP, kind=MARKUP)
    live.set_viewport_size({"width": 320, "height": 700})
    live.click("#conversations summary")
    assert live.text_content("#conversations pre") == f"{MARKUP}\n  1 + x"
    assert live.locator("img").count() == 0 and not is_wider_than_its_window(live)


def test_a_conversation_with_a_very_long_id_opens(log, live):
    log("é" * 30_000, "a changed line")
    live.click("#conversations summary")
    expect(live.locator("#conversations pre")).to_have_text("a changed line")


def texts(http, **query):
    rows = http.get("view", params=query).json()["conversations"]["rows"]
    query["open"] = [each["id"] for each in rows]
    rows = http.get("view", params=query).json()["conversations"]["rows"]
    return [[entry["text"] for entry in each["entries"]] for each in rows]


def test_the_latest_comes_first_and_damage_costs_only_its_record(log, http):
    for conversation, text in [("one", "a"), ("two\ud800", "b\ud800"), ("one", "c")]:
        log(conversation, text)
    for time in ("never", None, 1e300, "nan"):
        log("one", "damaged", time=time)
    assert texts(http) == [["a", "c"], ["b?"]]
    assert "entries" not in http.get("view").text


def test_they_are_the_default_users_and_no_held_token_sees_them(aware, log, http):
    log("one", "a changed line")
    assert texts(http, user="ann") == []
    assert texts(http, user="ann", everyone=1) == [["a changed line"]]
    asked = {"open": http.get("view").json()["conversations"]["rows"][0]["id"]}
    for token in ("held", "on-call"):
        answer = http.get("view", params=asked, headers={"authorization": f"Bearer {token}"})
        assert answer.status_code == 403
    logged = Path(told_log_of(*aware.state.workspaces))
    assert aware.erase("ann") and logged.exists()
    assert aware.erase("default") and not logged.exists()
    assert texts(http) == []
