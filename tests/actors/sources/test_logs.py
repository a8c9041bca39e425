import os
import shutil
import threading

import pytest

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.base import Context
from ambient_awareness.actors.sources.builtin import Surroundings, Watched
from ambient_awareness.actors.sources.logs import following, sources
from ambient_awareness.config.loading import ConfigError, load_config, load_layers
from tests.actors.sources.polling import poll

OLD = "".join(f"2026-03-01 10:00:{n:02} INFO started\n" for n in range(20)) + "ERROR old\nINFO on\n"


def add(path, *reasons):
    with path.open("a") as file:
        file.writelines(f"ERROR {each}\nINFO on\n" for each in reasons)


def heard(source):
    return [e.reason for report in poll(source) for e in report.errors for _ in range(e.count)]


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "project" / "api.log").parent.mkdir()
    path.write_text(OLD)
    return path


@pytest.fixture
def follow(log):
    made = []

    def make(config=None, own=(), **logs):
        around = Surroundings(
            config or load_config({"logs": logs}), [Watched(log.parent, "", None)], own
        )
        made.extend(sources(around))
        return made[-1]

    yield make
    for source in made:
        source.close()


def test_each_log_starts_with_its_backlog_and_is_then_silent_until_an_error(follow, log):
    source = follow(api="api.log", late="late/*.log")
    api, late = poll(source)
    assert (api.is_backlog, [e.reason for e in api.errors], api.unread) == (True, ["old"], None)
    assert (late.is_backlog, late.errors, late.unread) == (True, (), "no such file yet")
    assert poll(source) == []
    (log.parent / "late").mkdir()
    add(log.parent / "late" / "a.log", "first")
    add(log.parent / "late" / "b.log", "second")
    (report,) = poll(source)
    assert ({e.reason for e in report.errors}, report.unread) == ({"first", "second"}, None)


def test_a_backlog_is_dated_by_its_newest_file_and_is_recent_only_if_that_is(follow, log):
    add(log.with_name("web.log"), "now")
    add(older := log.with_name("api-1.log"), "older")
    os.utime(older, (1000, 1000))
    os.utime(log, (2000, 2000))
    api, web = poll(follow(api="api*", web="web.log"))
    assert (api.at, api.recent, [e.reason for e in api.errors]) == (2000, (), ["older", "old"])
    assert web.recent == (web.errors[0].id,)


@pytest.mark.parametrize("pattern", ["api.log", "api*"])
@pytest.mark.parametrize("rotated", ["api.log.1", "api-1.log"])
def test_a_renamed_file_is_read_to_its_end_and_not_again(follow, log, pattern, rotated):
    poll(source := follow(api=pattern))
    add(log, "before")
    old = log.rename(log.with_name(rotated))
    add(log, "after")
    add(log.with_name("api.log.2.gz"), "packed")
    assert sorted(heard(source)) == ["after", "before"]
    add(old, "straggler")
    assert heard(source) == ["straggler"]


@pytest.mark.parametrize("rotated", ["api.log.1", "api-1.log"])
def test_a_file_that_is_copied_and_truncated_is_read_from_its_start(follow, log, rotated):
    poll(source := follow(api="api*"))
    shutil.copy(log, log.with_name(rotated))
    log.write_text("ERROR new\n" + "INFO longer than it was\n" * 100)
    assert heard(source) == ["new"]


def test_a_log_that_cannot_be_read_fails_the_source_and_spares_the_others(follow, log):
    os.mkfifo(pipe := log.with_name("pipe.log"))
    source, reports = follow(bad="pipe.log", api="api.log"), []
    with pytest.raises(OSError, match="bad: not a regular file"):
        poll(source)
    add(log, "new")
    with pytest.raises(OSError, match="bad: not a regular file"):
        reports.extend(source.poll(Context()))
    assert [e.reason for e in reports[0].errors] == ["new"]
    pipe.unlink()
    assert [each.unread for each in poll(source)] == ["no such file yet"]


def test_half_a_line_at_the_end_of_a_writers_buffer_is_no_error_yet(follow, log):
    poll(source := follow(api="api.log"))
    with log.open("a", buffering=1) as file:
        print("\nERROR card".rjust(4096 - len(OLD)), end="", file=file, flush=True)
        assert heard(source) == []
        print(" declined", file=file)
    assert heard(source) == ["card declined"]


def test_the_recording_is_never_read_as_a_log(follow, log):
    with pytest.raises(OSError, match="a file of ambient's own"):
        poll(follow(own=[log], api="api.log"))


def test_lines_that_come_too_fast_are_counted_and_the_latest_are_read(follow, log, monkeypatch):
    monkeypatch.setattr(following, "_TURN_S", 0)
    monkeypatch.setattr(following, "MOST_BEHIND", 200_000)
    poll(source := follow(api="api.log"))
    with log.open("a") as file:
        file.write(f"2026-03-01 ERROR busy {'1' * 500}\n" * 2000 + "ERROR last\n")
    reports = [report for _ in range(3) for report in poll(source)]
    counts = [e.count for report in reports for e in report.errors]
    assert reports[0].skipped > 1000
    assert reports[0].skipped + sum(counts) == 2001
    assert reports[-1].errors[-1].reason == "last"


def test_only_a_change_wakes_it(follow, log):
    woken = threading.Event()
    poll(source := follow(api="api.log"), wake=woken.set)
    source.catch_up(0, 1, woken.set)
    assert not woken.is_set()
    add(log, "new")
    assert woken.wait(10)


def test_a_catch_up_brings_what_was_just_written_to_the_briefing(log):
    with Awareness(config={"logs": {"api": str(log)}, "sources": ["logs"]}) as aware:
        assert "Errors: none new" in aware.briefing(profile="ops").text
        with log.open("a") as file:
            file.write("KeyError: 'currency'\n")
        aware.engine.catch_up(10)
        assert "Errors: api: KeyError: 'currency'" in aware.briefing(profile="ops").text
    assert "ambient logs" not in [each.name for each in threading.enumerate()]


def of_project(log, table, given=None):
    (log.parent / ".ambient.toml").write_text(f"[logs]\n{table}\n")
    return load_layers(str(log.parent), given)


def test_a_project_names_logs_inside_itself(follow, log):
    log.with_name("current.log").symlink_to("api.log")
    assert heard(follow(of_project(log, 'api = ["cur*.log", "tmp/*/dev.log"]'))) == ["old"]


@pytest.mark.parametrize(
    "value",
    [
        *('"/var/log/a.log"', '"../a.log"', '"a/../../a.log"', '"~/a.log"', '".env"', '"*"', "[]"),
        *('"*/*/*.log"', '"C:a.log"', "'..\\a.log'", '{paths = "a.log", within = "/"}', "1"),
    ],
)
def test_a_project_names_no_other_path(log, value):
    with pytest.raises(ConfigError, match=r"logs must name \*\.log files inside the project"):
        of_project(log, f"api = {value}")


@pytest.mark.parametrize(
    "trick", ["link out", "linked folder", "link to another kind", "hard link"]
)
def test_no_link_leads_a_project_to_another_file(follow, log, tmp_path, trick):
    poll(source := follow(of_project(log, 'api = "tmp/*.log"')))
    secret = log.with_name(".env") if trick == "link to another kind" else tmp_path / "secret.log"
    add(secret, "secret")
    if trick == "linked folder":
        log.with_name("tmp").symlink_to(tmp_path)
    else:
        log.with_name("tmp").mkdir()
        (os.link if trick == "hard link" else os.symlink)(secret, log.with_name("tmp") / "a.log")
    reports = []
    with pytest.raises(OSError, match=r"api: not a \*\.log file inside the project"):
        reports.extend(source.poll(Context()))
    assert [each.errors for each in reports] == [()]


def test_a_project_leaves_the_users_own_logs_as_they_are(log, tmp_path, monkeypatch):
    (own := tmp_path / "own.toml").write_text('[logs]\napi = "/var/log/api"\n')
    (given := tmp_path / "given.toml").write_text('[logs.web]\npaths = "/var/log/web"\n')
    monkeypatch.setenv("AMBIENT_CONFIG", str(own))
    logs = of_project(log, 'api = "a.log"\nweb = "b.log"\ndev = "c.log"', str(given)).logs
    assert {name: (*each.paths, each.within) for name, each in logs.items()} == {
        "api": ("/var/log/api", None),
        "web": ("/var/log/web", None),
        "dev": ("c.log", str(log.parent)),
    }
