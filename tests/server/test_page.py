import pytest

from tests.programs import program

api = pytest.importorskip("playwright.sync_api")


@pytest.fixture
def page():
    chromium = program("chromium", "chromium-browser")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture
def markup(git):
    git("checkout", "-b", "<img/src=x/onerror=alert(1)>")
    git("commit", "--allow-empty", "-m", "<img src=x onerror=alert(2)>")


def test_markup_in_git_stays_text_and_the_token_leaves_the_address(markup, server, page):
    page.goto(f"{server.url}/#token={server.token}")
    api.expect(page.locator("#briefing")).to_contain_text("onerror=alert(1)", timeout=20_000)
    api.expect(page.locator("#briefing")).to_contain_text("img src=x onerror=alert(2)")
    api.expect(page.locator("#sources")).to_contain_text("git")
    assert page.locator("img").count() == 0
    assert page.url == f"{server.url}/"
    server.process.terminate()
    api.expect(page.locator("#link")).to_contain_text("gone", timeout=20_000)


def test_signing_in_under_a_prefix_shows_the_live_briefing(aware, http, page):
    assert page.goto(str(http.base_url)).status == 401
    for token in ("wrong", "secret"):
        page.fill("#token", token)
        page.click("button")
        if token == "wrong":
            api.expect(page.locator("#hint")).to_contain_text("not the token")
    api.expect(page.locator("#link")).to_contain_text("live")
    page.reload()
    aware.emit({"kind": "note", "text": "<img src=x onerror=alert(3)>"})
    api.expect(page.locator("#events")).to_contain_text("<img src=x onerror=alert(3)>")
    api.expect(page.locator("#briefing")).to_contain_text("alert(3)")
    assert page.text_content("#briefing") == aware.briefing().text
    assert page.locator("img").count() == 0
    page.close()


def test_it_says_that_an_advised_problem_stands_and_that_one_has_expired(aware, http, clock, page):
    aware.emit({"kind": "problem", "key": "a", "text": "slow"})
    aware.emit({"kind": "problem", "key": "b", "text": "late", "ttl": 5})
    aware.flush()
    aware.emit({"kind": "investigation_finished", "key": "a", "recommendation": "wait"})
    aware.flush()
    clock.advance(6)
    aware.tick()
    page.goto(f"{http.base_url}#token=held")
    api.expect(page.locator("#hint")).to_contain_text("held to one profile")
    page.fill("#token", "secret")
    page.click("button")
    api.expect(page.locator("#alerts")).to_contain_text("advised, still stands")
    api.expect(page.locator("#events")).to_contain_text("alert_resolved (the problem still stands)")
    api.expect(page.locator("#events")).to_contain_text("alert_resolved (expired")
    page.close()
