"""The live page in a browser."""

import signal
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
import uvicorn

from ambient_awareness import events
from ambient_awareness.server import create_app
from tests.browsing import expect, is_wider_than_its_window

pytestmark = pytest.mark.slow


@pytest.fixture
def serve(until):
    """Serves an instance, always on the same port, in place of the one before."""
    running, port = [], 0

    def stop():
        for server, thread in running:
            server.should_exit = True
            thread.join()

    def serve(aware, token="secret"):
        nonlocal port
        stop()
        server = uvicorn.Server(uvicorn.Config(create_app(aware, token), log_config=None))
        listener = socket.create_server(("127.0.0.1", port))
        port = listener.getsockname()[1]
        running.append((server, threading.Thread(target=server.run, args=([listener],))))
        running[-1][1].start()
        until(lambda: server.started)
        return f"http://127.0.0.1:{port}/#token={quote(token, safe='')}"

    yield serve
    stop()


@pytest.fixture
def markup(git):
    git("checkout", "-b", "<img/src=x/onerror=alert(1)>")
    git("commit", "--allow-empty", "-m", "<img src=x onerror=alert(2)>")


def click(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_markup_in_git_stays_text_and_the_token_leaves_the_address(markup, server, page):
    page.goto(f"{server.url}/#token={server.token}")
    expect(page.locator("#briefing")).to_contain_text("onerror=alert(1)")
    expect(page.locator("#briefing")).to_contain_text("img src=x onerror=alert(2)")
    expect(page.locator("#sources")).to_contain_text("git")
    assert page.locator("img").count() == 0
    assert page.url == f"{server.url}/"


def test_a_suspended_or_stopped_server_is_warned_of_in_view_and_health_is_unknown(server, page):
    page.set_viewport_size({"width": 400, "height": 400})
    page.goto(f"{server.url}/#token={server.token}")
    for blow in (signal.SIGSTOP, signal.SIGKILL):
        expect(page.locator("#link")).to_have_class("live")
        expect(page.locator("#warning")).to_be_hidden()
        expect(page.locator("#health")).not_to_contain_text("UNKNOWN")
        page.evaluate("scrollTo(0, 1e6)")
        server.process.send_signal(blow)
        expect(page.locator("#warning")).to_be_in_viewport()
        expect(page.locator("#warning")).to_contain_text("does not answer. The last update was at")
        expect(page.locator("#health")).to_have_text("HEALTH UNKNOWN")
        expect(page.locator("#link")).to_have_text("not live")
        server.process.send_signal(signal.SIGCONT)


def test_a_loop_that_has_stopped_is_not_live(aware, live):
    aware.stop()
    expect(live.locator("#warning")).to_contain_text("The loop is not running")


def test_signing_in_and_out_with_plain_messages(aware, http, page):
    def attempt(token, message):
        page.fill("#token", token)
        click(page, "Sign in")
        expect(page.locator("#hint")).to_contain_text(message)

    assert page.goto(str(http.base_url)).status == 401
    attempt("wrong", "That is not the token.")
    attempt("“secret”", "curly quotes")
    attempt("held", "held to one profile")
    page.route("**/status", lambda route: route.abort())
    attempt("secret", "The server does not answer.")
    page.unroute("**/status")
    click(page, "Sign in")
    expect(page.locator("#link")).to_have_class("live")
    page.reload()
    aware.emit({"kind": "note", "text": "<img src=x onerror=alert(3)>"})
    expect(page.locator("#events")).to_contain_text("Note: <img src=x onerror=alert(3)>")
    expect(page.locator("#briefing")).to_contain_text("alert(3)")
    assert page.text_content("#briefing") == aware.briefing().text
    assert page.locator("img").count() == 0
    click(page, "Sign out")
    expect(page.locator("#sign-in")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0 and "alert(3)" not in page.content()


@pytest.mark.parametrize("supplies_token", [False, True])
def test_it_works_behind_a_proxy_with_a_prefix_of_its_own(aware, http, page, supplies_token):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            token = "Bearer secret" if supplies_token else self.headers.get("authorization", "")
            assert self.path.startswith("/tools/watch/")
            path = self.path.removeprefix("/tools/watch/")
            answer = http.request(
                self.command, path, content=body, headers={"authorization": token}
            )
            self.send_response(answer.status_code)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.content)

        do_POST = do_GET

    aware.emit(events.Problem(key="db", text="slow"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            link = "" if supplies_token else "#token=secret"
            page.goto(f"http://127.0.0.1:{proxy.server_port}/tools/watch/{link}")
            click(page, "Acknowledge")
            expect(page.locator("#briefing")).to_contain_text("slow (acknowledged)")
            assert page.locator("#sign-out").is_visible() != supplies_token
            page.close()
        finally:
            proxy.shutdown()


def test_more_tabs_than_a_browser_has_connections_all_follow(aware, http, browser):
    tabs = [browser.new_page() for _ in range(8)]
    for tab in tabs:
        tab.goto(f"{http.base_url}#token=secret")
    aware.emit(events.Problem(key="db", text="db1 is down", severity="critical"))
    for tab in tabs:
        expect(tab.locator("#health")).to_have_text("CRITICAL")


def test_the_user_and_profile_are_chosen_and_named_with_their_turns(aware, live):
    aware.emit(events.Fact(name="Plan", text="gold", user="ann"))
    aware.flush()
    with aware.turn("Where is it?", user="ann", profile="customer", facts={"Cart": 3}) as turn:
        aware.emit(events.Note(text="it has left", user="ann"))
        aware.flush()
        update = turn.update()
    expect(live.locator("#turns")).to_contain_text("Other users have")
    expect(live.locator("#reader")).to_have_text("for default in the profile full")
    live.locator("#user").press_sequentially("ann")
    live.press("#user", "Enter")
    live.select_option("#profile", "customer")
    live.reload()
    expect(live.locator("#reader")).to_have_text("for ann in the profile customer")
    assert live.text_content("#briefing") == aware.briefing("ann", "customer").text
    row = live.locator(f'[data-turn="{turn.id}"]')
    row.locator("summary").click()
    expect(row.locator("summary")).to_contain_text("Where is it?")
    expect(row.locator("summary")).to_contain_text("tokens, 1 update")
    assert row.locator("pre:visible").all_text_contents() == [turn.context, update]


def test_an_alert_is_acknowledged_silenced_unsilenced_and_its_remedy_approved(aware, live, until):
    ran = []
    aware.remedy("disk*", auto=False)(lambda problem: ran.append(problem.key))
    aware.emit(events.Problem(key="disk[1]*", text="ann's disk is full", user="ann"))
    aware.emit(events.Problem(key="disk1 too", text="another", user="ann"))
    expect(live.locator("#alerts")).to_contain_text("Other users have 2 alerts")
    live.check("#everyone")
    alert = live.locator(".alert", has_text="ann's disk")
    expect(alert).to_contain_text("disk[1]*")
    expect(alert).to_contain_text("since 14:00:00")
    click(alert, "Acknowledge")
    expect(alert).to_contain_text("Acknowledged until it gets worse")
    click(alert, "Undo")
    expect(alert).not_to_contain_text("Acknowledged")
    alert.locator("select").select_option(label="for 4 hours")
    click(alert, "Silence")
    expect(alert).to_contain_text("Silenced until 18:00:00")
    assert "| 1 silenced" in aware.briefing("ann").text
    click(alert, "Unsilence")
    until(lambda: not aware.state.silences)
    click(alert, "Approve")
    assert until(lambda: ran) == ["disk[1]*"]


def test_an_action_that_fails_says_so(aware, live):
    aware.emit(events.Problem(key="db", text="slow"))
    live.route("**/events", lambda route: route.abort())
    click(live, "Acknowledge")
    expect(live.locator("#notice")).to_contain_text("may not have been done")


def test_an_advised_problem_stays_open_by_its_severity(aware, clock, live):
    aware.emit(events.Problem(key="a", text="down", severity="critical"))
    aware.emit(events.Problem(key="b", text="late", ttl=5))
    aware.emit(events.Problem(key="c", text="slow"))
    aware.flush()
    aware.emit(events.InvestigationFinished(key="a", recommendation="restart it"))
    aware.flush()
    clock.advance(6)
    aware.tick()
    expect(live.locator(".alert.critical")).to_contain_text("advised, still open")
    expect(live.locator(".alert.critical")).to_contain_text("restart it")
    expect(live.locator("#events")).to_contain_text("Expired, and not known to be cured: late")
    colours = live.locator(".alert").evaluate_all(
        "all => all.map(a => getComputedStyle(a).borderLeftColor)"
    )
    assert len(set(colours)) == 2 and live.locator("#alerts .good, #events .good").count() == 0


def test_a_damaged_store_is_shown(make, serve, page, tmp_path):
    (tmp_path / "ambient.db").write_bytes(b"not a database" * 100)
    page.goto(serve(make(store=tmp_path).start()))
    expect(page.locator("#faults")).to_be_visible()
    expect(page.locator("#faults")).to_contain_text("store")


def test_an_erased_users_words_go_even_when_they_are_open_and_selected(aware, http, page):
    aware.emit(events.Note(text="her secret note", user="ann"))
    aware.flush()
    aware.engage("her secret question", user="ann")
    page.goto(f"{http.base_url}?user=ann&samples=1#token=secret")
    page.click("summary")
    page.locator("#events").select_text()
    expect(page.locator("#events")).to_contain_text("her secret note")
    assert aware.erase("ann")
    expect(page.locator("#events")).to_contain_text("A user was erased")
    assert "her secret" not in page.content()


def test_a_flood_a_traceback_and_reversed_text_are_clipped_counted_and_clean(aware, live):
    trace = "\n".join([*(f'  File "f{n}.py", line {n}' for n in range(119)), "KeyError: 'id'"])
    aware.emit(events.Problem(key="a\u202eb", text=trace, severity="critical"))
    aware.emit(events.Problem(key="evil", text="safe \u202etxt.exe", severity="critical"))
    for number in range(2000):
        aware.emit(events.Problem(key=f"p{number}", text=f"problem {number}"))
    aware.flush()
    expect(live.locator("#alerts")).to_contain_text("and 974 more alerts")
    expect(live.locator("#alerts")).to_contain_text("too many problems to track")
    expect(live.locator("#alerts")).to_contain_text("KeyError: 'id' [120 lines in all]")
    expect(live.locator("#alerts")).to_contain_text("safe txt.exe")
    assert "\u202e" not in live.content() and live.evaluate("document.body.scrollHeight") < 2000
    live.fill("#find", "problem 777")
    expect(live.locator(".alert")).to_have_count(1)


def test_events_are_what_happened_and_samples_come_on_request(aware, clock, live):
    aware.emit(events.Note(text="the export has finished"))
    for _ in range(150):
        aware.emit(events.SystemLoad(cpu=12, ram=34))
        aware.emit(events.ServiceHealth(name="api", status="healthy"))
        aware.tick()
    aware.emit(events.ServiceHealth(name="api", status="degraded"))
    expect(live.locator("#events")).to_contain_text("Service api is degraded")
    listed = live.locator("#events bdi").all_text_contents()
    assert listed[-2:] == ["Service api is healthy", "Note: the export has finished"]
    assert len(listed) < 6
    live.check("#samples")
    expect(live.locator("#events")).to_contain_text("CPU 12%, RAM 34%")


@pytest.mark.parametrize(
    "selector", ["#briefing", ".alert .text", ".event", ".told", ".source bdi"]
)
def test_a_selection_outlasts_updates(aware, clock, live, selector):
    aware.source("queue")(lambda: None)
    aware.emit(events.Problem(key="db", text="db1 is slow"))
    aware.tick()
    aware.engage("Hi")
    live.click("#turns summary")
    live.locator(selector).first.select_text()
    selected = live.evaluate("getSelection().toString()").strip().split("\n")
    clock.advance(3)
    for number in range(120):
        aware.engage(f"Message {number}", user="default")
    expect(live.locator("#turns")).to_contain_text("Message 119")
    kept = live.evaluate("getSelection().toString()").strip().split("\n")
    assert selected[0] and (
        kept[1:3] == selected[1:3] if selector == "#briefing" else kept == selected
    )


@pytest.mark.parametrize("width", [320, 390])
def test_a_long_source_name_is_readable_on_a_phone(aware, live, width):
    @aware.source(f"git[{'a-long-workspace-name-' * 3}]")
    def failing():
        raise OSError("the folder cannot be read just now")

    aware.emit(events.Problem(key="k" * 100, text="w" * 200))
    aware.tick()
    aware.engage("Hi " * 80, user="default")
    live.set_viewport_size({"width": width, "height": 700})
    live.click("#turns summary")
    expect(live.locator(".detail")).to_contain_text("cannot be read")
    assert not is_wider_than_its_window(live)
    assert all(each.bounding_box()["width"] > 120 for each in live.locator(".source bdi").all())


def test_a_restart_gives_the_new_ceiling_and_a_gap_in_the_load(make, clock, serve, page):
    for ceiling in (550, 2000):
        aware = make(config={"max_tokens": ceiling})
        url = serve(aware)
        aware.start()
        for _ in range(3):
            aware.emit(events.SystemLoad(cpu=ceiling / 40, ram=30))
            clock.advance(30)
        if ceiling == 550:
            page.goto(url)
        expect(page.locator("#tokens")).to_contain_text(f"of {ceiling} tokens")
        expect(page.locator("#span")).to_contain_text("14:01:30" if ceiling == 550 else "14:03:00")
    line = page.get_attribute("#cpu", "d")
    assert (line.count("M"), line.count("L")) == (2, 4)


def test_a_link_may_have_its_token_encoded_or_as_it_is(aware, serve, browser):
    token = "a+b/c=%41"
    encoded = serve(aware, token)
    for link in (encoded, f"{encoded.partition('=')[0]}={token}"):
        page = browser.new_page()
        page.goto(link)
        expect(page.locator("#link")).to_have_class("live")


def test_a_restart_with_a_new_token_says_why_it_asks_again(aware, serve, page):
    page.goto(serve(aware))
    expect(page.locator("#link")).to_have_class("live")
    serve(aware, "another")
    expect(page.locator("#hint")).to_contain_text("restarted with a new one")
    page.fill("#token", "another")
    click(page, "Sign in")
    expect(page.locator("#link")).to_have_class("live")
