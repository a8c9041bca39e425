"""Forks, Ctrl-C, stepped clocks and bare systems, in real processes."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from ambient_awareness import events
from ambient_awareness.actors.runtime.clock import SystemClock
from tests.programs import installed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these set up Linux processes")

MAIN = "from ambient_awareness.cli import main; main()"
PROMPT = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "hé"})
PRELUDE = """
import faulthandler, os, signal, sys, threading, time, pykka
from ambient_awareness import Awareness, events
faulthandler.enable()
QUIET = {"sources": []}

def hold(*locks):
    held, release = threading.Event(), threading.Event()
    def run():
        for lock in locks: lock.acquire()
        held.set(); release.wait()
        for lock in locks: lock.release()
    threading.Thread(target=run, daemon=True).start()
    held.wait()
    return release.set

def fork_with_locks_held(aware):
    wiring = aware.engine.wiring
    release = hold(
        aware.engine._lock, aware.engine.reader._lock, wiring.mailbox._lock, wiring.faults._lock,
        wiring.subscriptions._lock, aware.engine.memory._database.lock,
        pykka.ActorRegistry._actor_refs_lock,
    )
    if child := os.fork():
        release()
    else:
        signal.alarm(30)
    return child

def works(aware):
    aware.emit(events.Note(text="still here"))
    assert aware.flush(20) and "still here" in aware.engage("hello")
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AMBIENT_", "XDG_", "CLAUDE_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def script(python):
    def script(code, *arguments, **options):
        done = python(PRELUDE + code, *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return script


@pytest.fixture
def mounted(git):
    """Runs the command in a mount namespace of its own, with an empty read-only `folder`."""

    def mounted(folder, *arguments, **options):
        mount = 'mount -t tmpfs -o ro none "$0" && exec "$@"'
        inside = ["unshare", "-rm", "sh", "-c", mount, folder]
        if not installed("unshare") or subprocess.run([*inside, "true"]).returncode:
            pytest.skip("mount namespaces are not allowed here")
        command = [*inside, sys.executable, "-c", MAIN, *arguments]
        return subprocess.run(
            command, cwd=git.path, capture_output=True, encoding="utf-8", timeout=30, **options
        )

    return mounted


@pytest.mark.slow
def test_a_child_of_a_running_instance_gets_clear_errors_and_leaves_the_parent_whole(script, git):
    code = """
aware = Awareness(sys.argv[1], config={"sources": ["files"]}, store="s", record="r.jsonl").start(20)
emit, turn, note = aware.emit, aware.turn("hi").__enter__(), events.Note(text="x")
if not (child := fork_with_locks_held(aware)):
    for call in (
        lambda: emit(note), lambda: aware.turn("hi"), turn.commit, aware.flush, aware.tick,
        aware.start, aware.status, aware.coordinates, lambda: aware.recall("x"),
        lambda: aware.erase("u"), lambda: aware.subscribe(events.Note, print),
        lambda: aware.source("s")(print), lambda: aware.job("j")(print),
    ):
        try:
            call()
        except RuntimeError as error:
            assert "connect()" in str(error)
        else:
            sys.exit(f"{call} did not refuse")
    assert aware.briefing().text.startswith("[Awareness")
    aware.stop()
    with Awareness(config=QUIET, store="other") as new:
        works(new)
    sys.exit()
assert os.waitpid(child, 0)[1] == 0
works(aware)
open(sys.argv[1] + "/later.txt", "w").close()
while "later.txt" not in aware.briefing().text:
    time.sleep(0.01)
assert not aware.status()["faults"]
aware.emit(events.Note(text="kept"))
aware.stop()
assert "kept" in open("r.jsonl").read()
with Awareness(config=QUIET, store="s") as again:
    assert "kept" in again.briefing().text
"""
    script(code, git.path)


@pytest.mark.slow
def test_an_instance_that_was_not_running_at_the_fork_starts_in_the_child(script):
    script("""
for aware in (Awareness(config=QUIET, store="s"), Awareness(config=QUIET).start()):
    aware.stop()
    if not (child := fork_with_locks_held(aware)):
        with aware:
            works(aware)
            aware.recall("hello")
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
""")


@pytest.mark.slow
def test_a_living_child_does_not_keep_the_store_or_the_recording_locked(script):
    script("""
options = {"config": QUIET, "store": "s", "record": "r.jsonl"}
(ready, tell), (end, _) = os.pipe(), os.pipe()
with Awareness(**options):
    if not os.fork():
        os.close(_); os.write(tell, b"."); os.read(end, 1); os._exit(0)
    os.read(ready, 1)
with Awareness(**options) as again:
    works(again)
""")


@pytest.mark.slow
def test_ctrl_c_during_start_leaves_no_thread_and_no_lock(script):
    script("""
from ambient_awareness.actors.aggregator import Aggregator
from ambient_awareness.actors.runtime.loop import Loop
from ambient_awareness.actors.storage.store import Store
signal.signal(signal.SIGINT, signal.default_int_handler)
for owner, name in ((Store, "_load"), (Aggregator, "start"), (Loop, "wait_polled")):
    real = getattr(owner, name)
    setattr(owner, name, lambda *given: (signal.raise_signal(signal.SIGINT), real(*given))[1])
    try:
        Awareness(config=QUIET, store="s", record="r.jsonl").start()
        sys.exit("the Ctrl-C was lost")
    except KeyboardInterrupt:
        setattr(owner, name, real)
    while threading.active_count() > 1:
        time.sleep(0.01)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
with Awareness(config=QUIET, store="s", record="r.jsonl") as aware:
    works(aware)
""")


@pytest.mark.slow
def test_ctrl_c_during_a_turn_drains_nothing_and_the_loop_goes_on(script):
    script("""
signal.signal(signal.SIGINT, signal.default_int_handler)
with Awareness(config=QUIET) as aware:
    aware.emit(events.Note(text="unheard"))
    aware.flush()
    real = pykka.ActorRef.tell
    def tell(*given):
        if threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGINT)
        real(*given)
    for pykka.ActorRef.tell in (real, tell):
        try:
            with aware.turn("hi"):
                signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            pykka.ActorRef.tell = real
        assert aware.flush() and "unheard" in aware.briefing().text
    works(aware)
""")


@pytest.mark.slow
@pytest.mark.parametrize("words", [["watch"], ["record", "r.jsonl"]])
def test_ctrl_c_ends_a_command_quietly(words, tmp_path):
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); " + MAIN
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-c", code, *words], cwd=tmp_path, **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=30)[0]
    assert process.returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("step", [-86_400, 86_400])
def test_after_a_clock_step_the_header_follows_and_alerts_are_raised(step, make, until):
    class Stepped(SystemClock):
        offset = 0

        def now(self):
            return time.time() + self.offset

    clock, raised, broken = Stepped(), [], []
    aware = make(clock=clock, config={"tick_seconds": 1})
    aware.source("probe", every=1)(lambda: None)
    aware.rule("disk", "critical")(lambda state, now: "it broke" if broken else None)
    aware.subscribe(events.AlertRaised, raised.append)
    before = aware.start().briefing().text.partition("|")[0]
    clock.offset = step
    assert aware.briefing().age >= 0
    assert aware.briefing().text.partition("|")[0] != before
    broken.append(True)
    until(lambda: raised)
    until(lambda: abs(aware.state.now - clock.now()) < 30 and aware.briefing().age < 30)
    until(lambda: aware.status()["sources"]["probe"]["state"] == "ok")
    assert "it broke" in aware.briefing().text
    assert len(raised) == 1


@pytest.mark.slow
def test_a_read_only_home_still_gives_a_briefing(mounted, home):
    for words in (["brief"], ["brief", "--store", home / "store"], ["hook", "claude-code"]):
        done = mounted(home, *words, input=PROMPT)
        assert (done.returncode, "Git: main" in done.stdout) == (0, True), done.stderr


@pytest.mark.slow
def test_a_read_only_home_is_named_by_a_command_that_must_write(mounted, home):
    for words in (["serve", "--port", "0"], ["emit", '{"kind": "note", "text": "x"}']):
        done = mounted(home, *words)
        assert (done.returncode, str(home) in done.stderr) == (2, True), done.stderr


@pytest.mark.slow
def test_without_proc_the_workspace_is_still_briefed(mounted):
    done = mounted("/proc", "brief")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Git: main" in done.stdout
    assert "HEALTHY" not in done.stdout


@pytest.mark.slow
def test_a_c_locale_without_utf8_mode_keeps_text_whole(ambient, git):
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    git("commit", "--allow-empty", "-m", "Crème")
    (git.path / "café.txt").write_text("x")
    options = {"env": env, "cwd": git.path}
    done = ambient("brief", **options)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Crème" in done.stdout
    assert "café.txt" in done.stdout
    told = json.loads(ambient("hook", "claude-code", input=PROMPT, **options).stdout)
    assert "Crème" in told["hookSpecificOutput"]["additionalContext"]


@pytest.mark.slow
def test_the_package_briefs_without_inotify(python, git):
    code = """
import ctypes, os, sys
del os.eventfd
load = ctypes.CDLL
ctypes.CDLL = lambda name, **options: load(name, **options) if name else object()
from ambient_awareness import Awareness, connect
with Awareness(sys.argv[1], store="s", record="r.jsonl").start(20) as aware:
    aware.tick()
    assert not aware.status()["faults"], aware.status()["faults"]
    assert aware.status()["sources"]["files"]["note"].startswith("polling")
    assert "Git: main" in aware.engage("hello")
"""
    done = python(code, git.path)
    assert done.returncode == 0, done.stderr
