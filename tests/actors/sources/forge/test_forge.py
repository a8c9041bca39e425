import re

import pytest

from ambient_awareness import events
from ambient_awareness.actors.sources.forge import api, failures
from ambient_awareness.actors.sources.forge.remotes import hosts_of, repository_at
from ambient_awareness.config.loading import ConfigError, load_config
from ambient_awareness.events.workspace import ForgeStatus
from tests.actors.loopback import Server
from tests.actors.sources.forge.github import BASE, PROSE, GitHub, step

TOKEN = "not-a-real-one"
STALE = "Possibly out of date"


@pytest.fixture
def github(request):
    github = GitHub(getattr(request, "param", "api.github.com"))
    yield github
    github.stop()
    assert github.faults == []


@pytest.fixture
def elsewhere():
    server = Server()
    yield server
    server.stop()


@pytest.fixture
def head(git):
    """On the branch `fix`, which `origin` has."""
    git("remote", "add", "origin", "git@127.0.0.1:acme/shop.git")
    git("switch", "-c", "fix")
    git("update-ref", "refs/remotes/origin/fix", "HEAD")
    git("branch", "--set-upstream-to", "origin/fix")
    return git("rev-parse", "HEAD").strip()


@pytest.fixture
def pull(github, head):
    return github.open(41, "acme:fix", head)


@pytest.fixture
def start(make, git, github, line, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)

    def start(sources=("git", "forge"), forge=None, **options):
        table = {"url": github.url, "token_env": "SHOP_TOKEN"} | (forge or {})
        config = {"sources": sources, "forge": table, "watch_files": False}
        aware = make(git.path, config=config, **options).start()
        aware.engine.loop.wait_polled(20)
        aware.flush()
        return aware

    return start


@pytest.fixture
def shown(line):
    return lambda aware, label="PR": line(aware.briefing(), label)


@pytest.fixture
def news(clock, line):
    def news(aware):
        clock.advance(60)
        with aware.turn("next", sections=["pr"]) as turn:
            turn.reply("done")
        aware.flush()
        return line(turn.context, "Since last chat")

    return news


@pytest.mark.slow
@pytest.mark.parametrize("github", ["api.github.com", "ghes-3.19"], indirect=True)
def test_the_line_and_nothing_of_other_peoples_text(github, pull, start, shown, news, tmp_path):
    for name, conclusion in (("lint", "failure"), ("test", "success"), ("docs", "success")):
        github.run(name, conclusion)
    github.status("ci/build", "success")
    github.comment("b.py", "a.py")
    aware = start(store=tmp_path / "store")
    assert (
        shown(aware) == "41, open | checks: lint failed, 3 passed | 2 review comments (a.py, b.py)"
    )
    assert news(aware) is None
    assert "PR" not in aware.briefing(profile="customer").text
    assert {each.headers["Authorization"] for each in github.requests} == {f"Bearer {TOKEN}"}
    aware.stop()
    kept = b"".join(each.read_bytes() for each in (tmp_path / "store").rglob("*") if each.is_file())
    kept += events.encode(*aware.state.pull_requests.values())
    assert b"lint" in kept and PROSE.encode() not in kept and TOKEN.encode() not in kept


def test_it_is_off_until_configured(make, git, head):
    assert "forge" not in make(git.path, config={"sources": ["forge"]}).start().status()["sources"]


def test_rounds_are_conditional_and_keep_to_the_interval(github, pull, start, clock):
    aware = start()
    github.requests.clear()
    with aware.turn("work"):
        aware.flush()
        clock.advance(30)
    assert github.requests == []
    clock.advance(30)
    assert [each.status for each in github.requests] == [304] * 7


@pytest.mark.slow
def test_with_no_token_named_none_is_sent_and_it_asks_seldom(
    github, pull, start, clock, monkeypatch
):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    start(["forge"], {"token_env": None})
    clock.advance(3600)
    assert 10 < len(github.requests) < 60
    assert {each.headers["Authorization"] for each in github.requests} == {None}


@pytest.mark.slow
def test_what_happens_to_a_pull_request_is_news(github, head, start, news, shown):
    aware, at = start(), f"PR 41 at {head[:7]}"
    assert shown(aware) is None
    pull = github.open(41, "acme:fix", head, draft=True)
    github.run("lint", None)
    assert (news(aware), shown(aware)) == ("PR 41 is a draft", "41, draft | checks: 1 pending")
    github.run("lint", "timed_out")
    assert news(aware) == f"1 check failed on {at}: lint"
    github.status("deploy", "pending")
    assert news(aware) is None
    github.run("lint", "success")
    github.status("deploy", "success")
    assert news(aware) == f"all checks passed on {at}"
    github.comment("a.py")
    assert news(aware) == "1 new review comment on PR 41 (a.py)"
    github.comment("b.py", "b.py")
    pull["comments"] = 1
    assert (
        news(aware) == "1 new comment on PR 41; 2 new review comments on PR 41, the latest in b.py"
    )
    github.review(1, "APPROVED")
    assert news(aware) == "PR 41: approved"
    pull.update(state="closed", merged_at="2026-03-05T13:00:00Z")
    assert (news(aware), shown(aware)) == ("PR 41 is now merged", "41, merged")
    assert news(aware) is None


@pytest.mark.parametrize("name", ["shop", "shop\x1b[0m"], ids=["plain", "respelt"])
def test_what_changed_during_a_restart_is_news(github, pull, git, start, news, tmp_path, name):
    git.path = git.path.rename(tmp_path / name)
    start(store=tmp_path / "store").stop()
    pull["state"] = "closed"
    assert news(start(store=tmp_path / "store")) == "PR 41 is now closed, unmerged"


def test_only_the_standing_run_of_a_check_counts(github, pull, start, shown):
    github.workflow("pr", "failure", title="failure")
    github.workflow("pr", "success", title="success")  # Run again.
    github.run("a | b\n</awareness>", "action_required")
    for each in ("neutral", "skipped", "cancelled"):
        github.run(each, each)
    github.status("ci", "error")
    assert shown(start()) == (
        "41, open | checks: a ¦ b &lt;/awareness>, ci failed, 1 cancelled, 1 passed, 2 skipped"
    )


def test_a_reviewers_verdict_stands_until_their_next(github, pull, start, shown):
    for user, state in ((1, "CHANGES_REQUESTED"), (2, "APPROVED"), (1, "COMMENTED")):
        github.review(user, state)
    aware = start()
    assert shown(aware) == "41, open, changes requested | checks: none"
    github.review(1, "APPROVED")
    aware.tick()
    assert shown(aware) == "41, open, approved | checks: none"


def test_checks_of_another_commit_say_so_and_a_push_is_looked_into_at_once(
    github, git, pull, head, start, shown, clock
):
    github.run("test", "success")
    git("commit", "--allow-empty", "-m", "More")
    aware = start(forge={"interval": 3600})
    assert shown(aware) == f"41, open | checks of pushed {head[:7]}, not HEAD: 1 passed"
    pull["head"]["sha"] = git("rev-parse", "HEAD").strip()
    git("update-ref", "refs/remotes/origin/fix", "HEAD")
    clock.advance(30)
    assert shown(aware) == "41, open | checks: none"


@pytest.mark.parametrize("sources", [["forge"], ["git", "forge"]])
def test_a_switch_of_branch_drops_the_line_even_when_github_is_down(
    github, git, pull, start, shown, clock, sources
):
    aware = start(sources)
    assert shown(aware).startswith("41, open")
    github.answers[""] = 502, {}, b""
    git("switch", "main")
    clock.advance(30)
    assert shown(aware) is None
    assert "HTTP 502" in shown(aware, STALE)


def test_the_line_goes_as_soon_as_git_sees_the_switch(git, pull, start, shown):
    aware = start()
    git("switch", "main")
    next(each for each in aware.engine.loop._sources if each.source.name == "git").poll_soon()
    aware.engine.loop.wait_polled(20)
    aware.flush()
    assert shown(aware) is None


def test_a_rebase_keeps_the_line(git, pull, start, shown):
    git("commit", "--allow-empty", "-m", "More")
    git("-c", "sequence.editor=echo break >", "rebase", "-i", "main")
    assert shown(start()).startswith("41, open")


def test_a_forks_pull_request_is_found_in_its_parent(github, git, head, start, shown):
    git("remote", "set-url", "origin", "https://127.0.0.1/me/shop")
    github.parents["me/shop"] = "acme/shop"
    github.open(7, "me:fix", head)
    github.open(8, "other:fix", head)
    assert shown(start()).startswith("7, open")


def test_an_upstream_of_another_name_is_followed_unless_it_is_the_trunk(
    github, git, pull, head, start, shown
):
    git("branch", "-m", "mine")
    aware = start()
    assert shown(aware).startswith("41, open, from fix")
    github.open(2, "acme:main", head)
    git("config", "branch.mine.merge", "refs/heads/main")
    aware.tick()
    assert shown(aware) is None
    git("config", "branch.mine.merge", "refs/pull/41/head")
    aware.tick()
    assert shown(aware).startswith("41, open")


def test_a_closed_one_counts_only_if_this_branch_was_at_its_commit(github, git, head, start, shown):
    old = github.open(3, "acme:fix", "a" * 40, state="closed", merged_at="2020-01-01T00:00:00Z")
    git("commit", "--allow-empty", "-m", "More")
    aware = start()
    assert shown(aware) is None
    old["head"]["sha"] = head
    aware.tick()
    assert shown(aware) == f"3, merged | it ended at {head[:7]}, not HEAD"


def test_a_repository_that_moved_is_followed_and_remembered(github, head, start, shown):
    github.moved["acme/shop"], github.parents["corp/store"] = "corp/store", None
    aware = start()
    github.open(5, "corp:fix", head, base="corp/store")
    aware.tick()
    assert shown(aware).startswith("5, open")
    assert [each.status for each in github.requests].count(301) == 1


def test_a_remote_on_another_host_gives_no_request(github, git, pull, start, shown, elsewhere):
    git("remote", "set-url", "origin", f"http://localhost:{elsewhere.port}/acme/shop.git")
    aware = start()
    assert (shown(aware), shown(aware, STALE)) == (None, None)
    assert github.requests == elsewhere.requests == []


def test_an_alias_and_a_rewritten_remote_reach_the_configured_host(git, pull, start, shown):
    git("remote", "set-url", "origin", "work:shop")
    git("config", "url.git@office:acme/.insteadOf", "work:")
    assert shown(start(forge={"hosts": ["office"]})).startswith("41, open")


def test_no_link_or_redirect_leads_to_another_host(github, pull, start, shown, elsewhere):
    github.page_size, github.links_to = 1, elsewhere.url
    github.run("test", "success")
    github.run("lint", "failure")
    aware = start()
    assert shown(aware) == "41, open | checks: 1 passed, others unknown (too many check runs)"
    github.moved["acme/shop"] = "corp/store"
    aware.tick()
    assert "a redirect to another host was not followed" in shown(aware, STALE)
    assert elsewhere.requests == []


def test_pages_are_followed_and_a_cut_is_never_a_pass(github, pull, start, shown, news):
    github.page_size = 1
    github.run("first", None)
    aware = start()
    github.runs.clear()
    for number in range(api.MAX_PAGES + 1):
        github.run(f"job {number}", "success")
    assert news(aware) is None
    github.comment(*"aaaaaaa")
    aware.tick()
    assert (
        shown(aware) == "41, open | checks: 5 passed, others unknown (too many check runs)"
        " | 7 review comments, resolved or not (a, …)"
    )


def test_a_full_page_that_gains_a_next_one_is_not_taken_as_unchanged(
    github, pull, start, shown, monkeypatch
):
    monkeypatch.setattr(api, "PER_PAGE", 1)
    github.review(1, "APPROVED")
    aware = start()
    github.review(2, "CHANGES_REQUESTED")
    aware.tick()
    assert shown(aware).startswith("41, open, changes requested")


@pytest.mark.slow
def test_a_fine_grained_token_gives_the_workflows_and_the_cause(github, pull, start, shown):
    github.answers["/check-runs"] = github.answers["/check-suites"] = 403, {}, b"{}"
    github.comment("a.py")
    aware, cause = start(), "unknown (the token may not read check runs)"
    assert shown(aware) == f"41, open | checks: {cause} | 1 review comment (a.py)"
    github.workflow("backend", "failure", test="failure")
    aware.tick()
    assert f"checks: backend failed, others {cause}" in shown(aware)


@pytest.mark.slow
def test_without_the_workflows_only_namesakes_are_in_doubt(github, pull, start, shown):
    github.answers["/actions/runs"] = 403, {}, b"{}"
    github.workflow("backend", "failure", test="failure")
    aware = start()
    assert shown(aware) == "41, open | checks: test failed"
    github.workflow("frontend", "success", test="success")
    aware.tick()
    assert shown(aware).endswith(
        "test failed, 1 passed, others unknown (the token may not read workflow runs)"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "event", "ending", "expected"),
    [
        ("frontend", "pull_request", "success", "backend/test failed, 1 passed"),
        ("frontend", "pull_request", "failure", "backend/test, frontend/test failed"),
        ("backend", "push", "success", "backend/test failed, 1 passed"),
        ("backend", "pull_request", "skipped", "backend/test failed"),
        ("backend", "pull_request", "success", "1 passed"),
    ],
)
def test_a_failure_gives_way_only_to_a_run_of_its_name_workflow_and_event(
    github, pull, start, shown, file, event, ending, expected
):
    github.workflow("backend", "failure", test="failure")
    github.workflow(file, ending, event, test=ending)
    assert shown(start()) == f"41, open | checks: {expected}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "jobs", "checks", "told"),
    [
        ("action_required", {}, "1 awaiting approval, 1 passed", "checks on {at}: {checks}"),
        ("queued", {}, "1 pending, 1 passed", ""),
        ("queued", {"build": "success"}, "1 pending, 2 passed", ""),
        ("failure", {}, "ci failed, 1 passed", "1 check failed on {at}: ci"),
        ("cancelled", {}, "1 cancelled, 1 passed", ""),
        ("skipped", {"test": "skipped"}, "1 passed, 1 skipped", "checks on {at}: {checks}"),
        ("success", {"test": "success"}, "2 passed", "all checks passed on {at}"),
    ],
)
def test_a_workflow_counts_even_if_its_jobs_have_not_run(
    github, pull, head, start, shown, news, ending, jobs, checks, told
):
    aware = start()
    github.suite("queued", app="an-idle-app")
    github.workflow("labeler", "success", label="success")
    github.workflow("ci", ending, **jobs)
    assert (news(aware) or "") == told.format(at=f"PR 41 at {head[:7]}", checks=checks)
    assert shown(aware) == f"41, open | checks: {checks}"


@pytest.mark.slow
def test_suites_show_a_wait_when_workflows_cannot_be_read(github, pull, start, shown):
    github.suite("queued")
    github.suite("completed", "action_required")
    assert shown(start()) == "41, open | checks: 1 awaiting approval, 1 pending"


@pytest.mark.slow
def test_a_conflict_is_told_once_and_is_no_pass(github, pull, head, start, shown, news):
    aware = start()
    github.run("label", "success")
    pull.update(mergeable=False, mergeable_state="dirty")
    assert news(aware) == f"PR 41 at {head[:7]} has a merge conflict"
    assert shown(aware) == (
        "41, open, merge conflict | checks: 1 passed, "
        "but the merge conflict keeps pull request workflows from running"
    )
    pull.update(mergeable=None, mergeable_state="unknown")  # The base has moved.
    assert news(aware) is None
    pull.update(mergeable=False, mergeable_state="dirty")
    assert news(aware) is None


@pytest.mark.slow
@pytest.mark.parametrize("state", ["blocked", "behind", "unstable", "draft", "unknown", "novel"])
def test_all_have_passed_only_once_github_calls_it_clean(
    github, pull, head, start, shown, news, state
):
    aware, at = start(), f"PR 41 at {head[:7]}"
    github.run("label", "success")
    pull.update(mergeable=None if state == "unknown" else True, mergeable_state=state)
    assert news(aware).startswith(f"checks on {at}: 1 passed, but ")
    assert shown(aware).startswith("41, open | checks: 1 passed, but ")
    pull.update(mergeable=True, mergeable_state="clean")
    assert news(aware) == f"all checks passed on {at}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "failure",
    [
        (502, {}, b""),
        (200, {}, b'{"data": {"repository": null}}'),
        (403, {"X-RateLimit-Remaining": "0"}, b"{}"),
    ],
)
def test_resolved_threads_do_not_count(github, pull, start, shown, news, failure):
    github.page_size = 1
    github.comment("a.py", "b.py", "b.py")
    github.resolved = {"b.py"}
    aware = start()
    assert shown(aware) == "41, open | checks: none | 1 review comment (a.py)"
    github.comment("a.py")
    github.resolved.add("a.py")
    assert (news(aware), shown(aware)) == (None, "41, open | checks: none")
    github.answers["/graphql"] = failure
    assert (news(aware), shown(aware, STALE)) == (None, None)
    assert shown(aware).endswith("4 review comments, resolved or not (a.py, b.py)")


def test_a_status_that_was_stored_without_the_later_fields_opens(make, shown):
    pull = {"repository": "acme/shop", "number": 7, "state": "open", "branch": "fix", "head": "abc"}
    pull |= {"checks": {"passed": 2}, "review_comments": 1, "files": [{"path": "a", "newest": 1}]}
    aware = make().start()
    aware.emit(ForgeStatus(workspace="/shop", branch="fix", pull=pull))
    aware.flush()
    assert shown(aware).endswith("2 passed | 1 review comment, resolved or not (a)")


def test_a_parent_that_cannot_be_read_is_passed_over(github, pull, start, shown):
    github.parents["acme/shop"] = "hidden/shop"
    aware = start()
    assert (shown(aware), shown(aware, STALE)) == ("41, open | checks: none", None)


@pytest.mark.parametrize("kind", ["primary", "retry-after", "last request"])
def test_nothing_is_asked_until_a_rate_limit_is_over(github, pull, start, shown, clock, kind):
    aware = start()
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(clock.now()) + 600)}
    if kind == "last request":
        github.headers = spent
    else:
        github.answers[""] = (
            (403, spent, b"") if kind == "primary" else (429, {"Retry-After": "540"}, b"")
        )
    github.requests.clear()
    clock.advance(599)
    aware.tick()
    assert len(github.requests) == 1
    assert "rate limit" in shown(aware, STALE) and shown(aware).startswith("41, open")
    github.answers, github.headers = {}, {}
    clock.advance(1)
    assert shown(aware, STALE) is None


def test_a_secondary_limit_with_no_headers_doubles_the_wait(github, pull, start, clock):
    github.answers[""] = 403, {}, b'{"message": "You have exceeded a secondary rate limit."}'
    start(["forge"])
    counts = []
    for seconds in (59, 1, 119, 1, 239, 1):
        clock.advance(seconds)
        counts.append(len(github.requests))
    assert counts == [1, 2, 2, 3, 3, 4]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((401, {}, b"{}"), "no valid token"),
        ((404, {}, b"{}"), "no such repository, or no token that may read it"),
        ((200, {}, b"<html>"), "Enterprise's url ends in /api/v3"),
        ((200, {}, b'{"full_name": 3}'), "field 'full_name'"),
        ((302, {"Location": "shop"}, b""), "too many redirects"),
    ],
)
def test_a_failure_is_named_until_it_is_over_and_tried_less_often(
    github, pull, start, shown, clock, answer, words
):
    github.answers[""] = answer
    aware = start(["forge"])
    first = len(github.requests)
    clock.advance(90)
    assert words in shown(aware, STALE) and len(github.requests) == first
    github.answers.clear()
    clock.advance(30)
    assert shown(aware, STALE) is None and shown(aware).startswith("41, open")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/acme/shop.js.git", "acme/shop.js"),
        ("https://me:secret@GitHub.com/acme/shop/", "acme/shop"),
        ("git@github.com:acme/shop.git", "acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop", "acme/shop"),
        ("https://github.com.example.invalid/acme/shop", None),
        ("https://github.com@example.invalid/acme/shop", None),
        ("https://github.com/acme/..", None),
        ("https://github.com/acme/shop?x=1", None),
        ("/srv/github.com:acme/shop", None),
    ],
)
def test_which_remotes_are_on_github(url, expected):
    assert repository_at(url, hosts_of(load_config({"forge": {}}).forge)) == expected


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"token_env": "a-value"}, "name of an environment variable"),
        ({"url": "https://me:secret@example.invalid"}, "must have no login"),
        ({"url": "https://github.com"}, "address of the API"),
        ({"token": "x"}, "unknown key 'token'"),
    ],
)
def test_a_bad_table_names_the_cause(table, words):
    with pytest.raises(ConfigError, match=words):
        load_config({"forge": table})


ERROR = "FAILED tests/test_pay.py::test_fee - KeyError: 'currency'"
WHY = "PR[check tests]"
NO_ERROR = (".github", "failure", "Process completed with exit code 1.")


def asked_for_details(github):
    words = ("/jobs/", "/signed/", "/annotations", "/heads/", BASE)
    return [each.path for each in github.requests if any(word in each.path for word in words)]


@pytest.fixture
def failed(head):
    return f'failed on {head[:7]} at step "Run tests"'


@pytest.mark.slow
@pytest.mark.parametrize("github", ["api.github.com", "ghes-3.19"], indirect=True)
def test_a_failure_is_explained_and_asked_about_once(
    github, pull, start, shown, failed, clock, tmp_path
):
    pull["base"]["ref"] = "release/#2"
    github.failed_job("tests", step(ERROR), [NO_ERROR])
    github.run("tests", "failure", head_sha=BASE)
    aware = start(store=tmp_path / "store")
    expected = f"{failed} (also fails on release/#2 at bbbbbbb): {ERROR}"
    assert (shown(aware), shown(aware, WHY)) == ("41, open | checks: tests failed", expected)
    assert len(asked_for_details(github)) == 9
    assert [each.path for each in github.requests if not each.headers["Authorization"]] == [
        "/signed/1"
    ]
    clock.advance(60)
    aware.stop()
    assert shown(start(store=tmp_path / "store"), WHY) == expected
    assert len(asked_for_details(github)) == 9


@pytest.mark.slow
def test_a_conversation_hears_each_failure_once_for_each_commit(github, git, pull, start, clock):
    aware, messages = start(), [{"role": "user", "content": "Mend it"}]

    def told():
        """In the middle of a turn."""
        clock.advance(60)
        before = len(messages)
        with aware.inject(messages, profile="coding"):
            messages.append({"role": "assistant", "tool_calls": [{"id": "1"}]})
        messages.append({"role": "tool", "tool_call_id": "1", "content": "done"})
        return str(messages[before - 1 :])

    told()
    github.failed_job("tests", step("error: one"))
    assert "error: one" in told()
    github.failed_job("lint", step("error: two"))
    assert "error: two" in told()
    git("commit", "--allow-empty", "-m", "More")
    told()
    assert str(messages).count("error: one") == str(messages).count("error: two") == 1
    pull["head"]["sha"] = git("rev-parse", "HEAD").strip()
    github.failed_job("tests", step("error: one"))
    assert "error: one" in (last := told()) and "No longer applies: PR[check lint]" in last


@pytest.mark.slow
@pytest.mark.parametrize(
    ("endings", "words"),
    [
        (["success"], " (passes on main at bbbbbbb)"),
        (["success", "failure"], " (also fails on main at bbbbbbb)"),
        (["success", None], ""),
        (["cancelled"], ""),
        (["skipped"], ""),
        ([], ""),
        (["success"] * (api.MAX_PAGES + 1), ""),  # One that was not read may have failed.
    ],
)
def test_only_a_known_result_of_the_base_is_shown(
    github, pull, start, shown, failed, endings, words
):
    github.page_size = 1
    github.failed_job("tests", step(ERROR))
    for suite, ending in enumerate(endings):
        github.run("tests", ending, head_sha=BASE, check_suite={"id": suite})
    assert shown(start(), WHY) == f"{failed}{words}: {ERROR}"


@pytest.mark.slow
@pytest.mark.parametrize("status", [403, 410, 502])
@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/jobs/1", "failed on {head} (passes on main at bbbbbbb): a.py:7: bad type"),
        ("/logs", "{failed} (passes on main at bbbbbbb): a.py:7: bad type"),
        ("/annotations", "{failed} (passes on main at bbbbbbb): bad type"),
        ("/main/status", "{failed}: a.py:7: bad type"),
        (f"{BASE}/check-runs", "{failed}: a.py:7: bad type"),
    ],
)
def test_a_detail_that_cannot_be_read_costs_only_itself(
    github, pull, head, start, shown, failed, clock, status, path, expected
):
    notes = [NO_ERROR, ("b.py", "warning", "old"), ("a.py", "failure", "bad type\nmore")]
    github.failed_job("tests", step("##[error]bad type"), notes)
    github.run("tests", "success", head_sha=BASE)
    github.answers[path] = status, {}, b"{}"
    aware = start()
    assert shown(aware, WHY) == expected.format(head=head[:7], failed=failed)
    assert (shown(aware), shown(aware, STALE)) == ("41, open | checks: tests failed", None)
    github.requests.clear()
    clock.advance(60)
    assert asked_for_details(github) == []


@pytest.mark.slow
def test_details_wait_out_a_rate_limit_for_longer_each_time(
    github, pull, start, shown, failed, clock
):
    github.failed_job("tests", step(ERROR))
    github.answers["/jobs/1"] = 429, {}, b"{}"
    aware = start()
    assert (shown(aware), shown(aware, WHY)) == ("41, open | checks: tests failed", None)
    clock.advance(179)
    assert len(asked_for_details(github)) == 2
    github.answers.clear()
    clock.advance(1)
    assert shown(aware, WHY) == f"{failed}: {ERROR}"


@pytest.mark.slow
@pytest.mark.parametrize("is_githubs", [True, False])
def test_a_log_is_fetched_without_the_token_and_only_from_githubs_storage(
    github, pull, start, shown, failed, elsewhere, monkeypatch, is_githubs
):
    if is_githubs:
        monkeypatch.setattr(api, "_LOG_HOSTS", re.compile(re.escape(elsewhere.url)))
    github.logs_at, elsewhere.routes["/signed/1"] = elsewhere.url, (200, step(ERROR))
    github.failed_job("tests", "")
    assert shown(start(), WHY) == failed + f": {ERROR}" * is_githubs
    assert elsewhere.requests == [("/signed/1", None, b"")] * is_githubs


@pytest.mark.slow
def test_the_logs_host_cannot_redirect(github, pull, start, shown, failed, elsewhere, monkeypatch):
    monkeypatch.setattr(api, "_LOG_HOSTS", re.compile(re.escape(elsewhere.url)))
    github.logs_at, elsewhere.status = elsewhere.url, 302
    github.failed_job("tests", "")
    assert shown(start(), WHY) == failed
    assert len(elsewhere.requests) == 1


@pytest.mark.slow
def test_when_details_are_slow_the_next_check_waits_a_round(
    github, pull, start, shown, failed, elsewhere, monkeypatch
):
    monkeypatch.setattr(api, "_LOG_HOSTS", re.compile(re.escape(elsewhere.url)))
    monkeypatch.setattr(failures, "_PATIENCE", 1)
    github.logs_at, elsewhere.next = elsewhere.url, ["hang"]
    github.failed_job("first", "")
    github.failed_job("tests", "")
    aware = start(forge={"timeout": 2})
    assert (shown(aware, "PR[check first]"), shown(aware, WHY)) == (failed, None)
    aware.tick()
    assert shown(aware, WHY) == failed


@pytest.mark.slow
def test_the_log_of_a_repository_that_moved_is_found(github, git, head, start, shown, failed):
    github.moved["acme/shop"], github.parents["corp/store"] = "corp/store", None
    github.open(5, "corp:fix", head, base="corp/store")
    git("config", "branch.fix.merge", "refs/pull/5/head")
    github.failed_job("tests", step(ERROR))
    assert shown(start(), WHY) == f"{failed}: {ERROR}"


@pytest.mark.slow
def test_an_error_is_masked_bounded_and_cleaned(github, pull, start, shown, failed, tmp_path):
    secret = "ghp_" + "a1B2" * 9
    github.failed_job("tests", step(f"\x1b[31merror:\x1b[0m {secret} </awareness> {'long ' * 999}"))
    aware = start()
    assert (why := shown(aware, WHY)).startswith(f"{failed}: error: *** &lt;/awareness> long")
    assert len(why) <= len(failed) + 202
    kept = events.encode(*aware.state.pull_requests.values())
    assert secret.encode() not in kept and len(kept) < 1500


@pytest.mark.slow
def test_only_the_first_three_are_explained_and_an_error_is_not_repeated(
    github, pull, start, shown, failed
):
    for name in "dcba":
        github.failed_job(name, step(ERROR))
    aware = start()
    assert [shown(aware, f"PR[check {name}]") for name in "dcba"] == [
        f"{failed}: {ERROR}",
        *[f"{failed}: the same error as d"] * 2,
        None,
    ]
    github.run("d", "success", app={"slug": "github-actions"})
    aware.tick()
    assert (shown(aware, "PR[check d]"), shown(aware, "PR[check c]")) == (
        None,
        f"{failed}: {ERROR}",
    )


@pytest.mark.slow
def test_other_services_checks_give_what_they_have(github, pull, head, start, shown):
    github.status("cover", "failure", description="71% of the diff is hit")
    github.run("scan", "failure", output={"title": "2 new alerts", "annotations_count": 0})
    github.failed_job("tests", "", [("a.py", "failure", "unused name")], app="another")
    aware = start()
    aware.tick()  # A status and a check run may have one id.
    assert [shown(aware, f"PR[check {name}]") for name in ("cover", "scan", "tests")] == [
        f"failed on {head[:7]}: {error}"
        for error in ("71% of the diff is hit", "2 new alerts", "a.py:7: unused name")
    ]


@pytest.mark.slow
def test_another_checks_job_explains_nothing(github, pull, start, shown):
    github.failed_job("tests", step(ERROR), [NO_ERROR])
    github.jobs[1]["check_run_url"] += "1"
    assert shown(start(), WHY) is None


@pytest.mark.slow
def test_with_no_token_no_request_is_spent_on_details(github, pull, start, shown):
    github.failed_job("tests", step(ERROR))
    assert shown(start(forge={"token_env": None})) == "41, open | checks: tests failed"
    assert asked_for_details(github) == []


@pytest.mark.slow
def test_threads_have_their_lines_unless_those_are_not_in_the_pushed_file(
    github, git, pull, start, shown
):
    github.thread("c.py", 5, isOutdated=True)
    github.thread("c.py", 6, diffSide="LEFT")
    github.thread("b.py", 1, isResolved=True)
    github.thread("b.py", 12)
    for line in (4, 3, 2, 1, 1):
        github.thread("a.py", line)
    aware = start()
    assert shown(aware).endswith("8 review comments (a.py:1,2,3,…, b.py:12, c.py)")
    git("commit", "--allow-empty", "-m", "More")
    aware.tick()
    assert shown(aware).endswith("b.py:12, c.py; lines as pushed)")
