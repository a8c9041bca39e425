import gc
import os
import signal
import subprocess
import sys
import threading
import time
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from ambient_awareness import Awareness
from ambient_awareness.actors.runtime import loop
from ambient_awareness.actors.sources.watching import pacer
from ambient_awareness.coding import answer, environments
from ambient_awareness.events.log import warn_once
from ambient_awareness.link import daemon_files, folders
from ambient_awareness.testing import ManualClock, Simulation
from tests.programs import link_basic_programs, program

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell starts background jobs with SIGINT ignored, which the processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

START = "2026-03-05T14:00:00+01:00"
# The starts of the names of the only variables that tests get from outside. CI varies the zone.
INHERITED = ("AMBIENT_REQUIRE_PROGRAMS", "TZ", "TMPDIR", "LD_", "DYLD_", "PYTHONPATH", "COVERAGE_")
INHERITED += ("PYTEST_CURRENT_TEST", "PYTEST_XDIST_")
IS_WINDOWS = sys.platform == "win32"
if IS_WINDOWS:
    INHERITED += ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "WINE")


def pytest_collection_finish():
    """Going through all that the tests import would stall every thread for half a second."""
    gc.collect()
    gc.freeze()


def pytest_runtest_setup(item):
    if IS_WINDOWS and (mark := item.get_closest_marker("not_on_windows")):
        pytest.skip(*mark.args)


@pytest.fixture(scope="session", autouse=True)
def same_environment(tmp_path_factory):
    """Tests meet the same programs, locale and git settings on every machine."""
    link_basic_programs(programs := tmp_path_factory.mktemp("bin"))
    environ = {name: value for name, value in os.environ.items() if name.startswith(INHERITED)}
    environ |= {"PATH": str(programs), "HOME": str(tmp_path_factory.mktemp("home"))}
    environ |= {"LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
    with mock.patch.dict(os.environ, environ, clear=True):
        yield environ


@pytest.fixture(autouse=True)
def own_home(request, tmp_path_factory, same_environment):
    """No test meets the user's stores or config, and none leaves a daemon behind."""
    home = tmp_path_factory.getbasetemp() / "homes" / os.urandom(6).hex()
    home.mkdir(parents=True)
    # `installed` changes PATH, in a test or in a fixture that outlives it.
    os.environ["PATH"] = same_environment["PATH"]
    with mock.patch.dict(os.environ), pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        if IS_WINDOWS:  # It ignores those variables.
            patch.setenv("USERPROFILE", str(home))
            patch.setenv("WINE_PATIENCE", "1")  # See .ci/wine/patience.py.
            for kind in folders.KINDS:
                folders.use_folder(kind, str(home / kind / "ambient-awareness"))
        # Asked for here, so that it is not removed before the daemons in it are ended.
        own = [request.getfixturevalue("tmp_path")] if "tmp_path" in request.fixturenames else []
        yield home
    for top in (home, *own):
        for folder, _, names in os.walk(top):
            if daemon_files.LOCK_FILE in names:
                daemon_files.kill(folder, daemon_files.read_note(folder)[0])


@pytest.fixture(autouse=True)
def patience(request):
    """The product goes on without a source that is slow, which on a busy machine any may be."""
    with pytest.MonkeyPatch.context() as patch:
        if "real_waits" not in request.fixturenames:
            patch.setattr(Awareness.start, "__defaults__", (20,))
            patch.setattr(loop, "POLL_WAIT", 20)
            patch.setattr(pacer, "ALLOWANCE_S", 20)  # A pass pays for a garbage collection in it.
            for module in (answer, environments):
                patch.setattr(module, "PATIENCE", 20)
        yield


@pytest.fixture
def real_waits():
    """Turns `patience` off, for a test in which a source hangs or is paced."""


@pytest.fixture(autouse=True)
def nothing_warned_of_yet():
    warn_once.cache_clear()


@pytest.fixture
def clock():
    return ManualClock(START)


@pytest.fixture
def make(clock):
    """Builds instances with no built-in sources on the manual clock, and stops them afterwards."""
    made = []

    def make(workspace=None, *, config=None, **arguments):
        arguments.setdefault("clock", clock)
        made.append(Awareness(workspace, config={"sources": []} | (config or {}), **arguments))
        return made[-1]

    yield make
    for each in made:
        each.stop()


@pytest.fixture
def aware(make):
    return make().start()


@pytest.fixture
def sim():
    return Simulation(start=START)


@pytest.fixture
def hang(real_waits):
    """Blocks its caller until the test is over."""
    release = threading.Event()
    yield lambda *args: release.wait()
    release.set()


@pytest.fixture
def until():
    def until(condition, timeout=20):
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.005)
        return value

    return until


@pytest.fixture
def line():
    """The rest of the briefing line with this label, or `None`."""

    def line(text, label):
        rows = (row for row in str(text).split("\n") if row.startswith(f"{label}: "))
        return next((row[len(label) + 2 :] for row in rows), None)

    return line


@pytest.fixture
def python(tmp_path):
    def python(code, *arguments, **options):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        options.setdefault("cwd", tmp_path)
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60, **options)

    return python


@pytest.fixture
def ambient(python):
    """Runs the command as a process."""

    def ambient(*arguments, **options):
        code = "from ambient_awareness.cli import main; main()"
        return python(code, *arguments, **options)

    return ambient


@pytest.fixture
def git(tmp_path):
    """Runs git in a new repository with one commit; `git.path` is its folder."""
    path = tmp_path / "project"
    path.mkdir()

    def git(*arguments):
        settings = ["user.name=Test", "user.email=test@example.invalid"]
        options = [word for each in settings for word in ("-c", each)]
        command = ["git", *options, *arguments]
        return subprocess.run(command, cwd=path, check=True, capture_output=True, text=True).stdout

    git.path = path
    git("init", "-b", "main")
    (path / "a.txt").write_text("one\n")
    git("add", ".")
    git("commit", "-m", "Begin")
    return git


@pytest.fixture
def server(tmp_path, git, until):
    """`ambient serve` as a process, watching `git.path`: `url`, `token`, `store` and `process`."""
    from types import SimpleNamespace

    store, code = tmp_path / "served", "from ambient_awareness.cli import main; main()"
    command = [sys.executable, "-c", code, "serve", git.path, "--port", "0", "--store", store]
    env = {name: value for name, value in os.environ.items() if not name.startswith("AMBIENT_")}
    process = subprocess.Popen(command, cwd=tmp_path, env=env)
    try:
        until(lambda: (store / "server").exists() or process.poll() is not None)
        url, token = ((store / name).read_text().strip() for name in ("server", "token"))
        yield SimpleNamespace(url=url, token=token, store=store, process=process)
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def postgres():
    """One server for all tests, so a test that stops it starts another."""
    from tests.rigs.postgres import SERVERS, Postgres

    program(*SERVERS)
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def pgbouncer(postgres):
    from tests.rigs.postgres import PgBouncer

    program("pgbouncer")
    with PgBouncer(postgres) as server:
        yield server


@pytest.fixture(params=["postgres", "pgbouncer"])
def database(request):
    """The URL of an empty store."""
    return request.getfixturevalue(request.param).new_store()


@pytest.fixture(params=["folder", "postgres", "pgbouncer"])
def any_store(request, tmp_path):
    if request.param == "folder":
        return tmp_path / "store"
    return request.getfixturevalue(request.param).new_store()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def launched(request):
    """Not for the session, as Playwright keeps an event loop running in this thread."""
    from tests.browsing import api

    with api.sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(
                executable_path=program("chromium", "chromium-browser")
            )
        else:  # This channel drives a stock Firefox.
            firefox = program("firefox-esr", "firefox")
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)


@pytest.fixture
def browser(launched):
    """An error in a page's script fails the test."""
    errors = []
    with launched.new_context() as context:
        context.on("weberror", lambda error: errors.append(error.error))
        yield context
    assert errors == []


@pytest.fixture
def page(browser):
    return browser.new_page()
