"""`ambient run --errors` around real commands, pipes and terminals."""

import json
import os
import select
import signal
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from tests.launcher import write_launcher

pytestmark = pytest.mark.slow
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setenv("AMBIENT_STORE", str(tmp_path / "store"))
    monkeypatch.delenv("AMBIENT_URL", raising=False)
    monkeypatch.chdir(tmp_path)

    def command(script, program="sh", prelude=""):
        launcher = str(write_launcher(tmp_path / "bin", prelude))
        return [launcher, "run", "--errors", "--name", "build", "--", program, "-c", script]

    return command


@pytest.fixture
def spooled(tmp_path):
    folder = tmp_path / "store" / "spool"
    return lambda: [json.loads(each.read_bytes()) for each in sorted(folder.glob("*.json"))]


@pytest.fixture
def told(make, tmp_path):
    def told():
        with make(config={"profile": "ops"}, clock=None, store=tmp_path / "store") as aware:
            return aware.briefing().text

    return told


def finish(command, **options):
    return subprocess.run(command, **{"capture_output": not options, "timeout": 30} | options)


def test_an_error_is_reported_as_the_command_runs_on(command, spooled, told, until, line):
    script = r"printf 'a\r\n\377'; echo 'ERROR no db at https://me:hunter2@db/' >&2; read x; exit 2"
    with subprocess.Popen(command(script), **PIPES) as process:
        until(lambda: len(spooled()) == 2)
        out, err = process.communicate(b"\n")
    assert (out, err) == (b"a\r\n\xff", b"ERROR no db at https://me:hunter2@db/\n")
    assert process.returncode == 2 and spooled()[-1]["detail"] == "exit 2"
    text = told()
    assert "no db at https://***@db/" in line(text, "Errors") and ";" not in line(text, "Errors")
    assert "build failed: exit 2" in text


def test_a_failure_with_no_known_error_gives_its_last_lines_until_it_passes(command, told, line):
    last = r"\033[31mno rule for widgets\033[0m\n-----\nmake[1]: Leaving directory\n"
    finish(command(f"echo building; printf '{last}'; exit 1"))
    assert line(told(), "Errors").startswith("build: no rule for widgets, at")
    finish(command("echo done"))
    assert line(told(), "Errors") is None


def test_exit_130_is_a_stop_with_no_error(command, spooled):
    assert finish(command("echo Cancelling test run...; exit 130")).returncode == 130
    assert spooled()[-1]["stopped"] and not any(each.get("errors") for each in spooled())


def test_last_lines_are_one_kind_for_each_reason(command, spooled):
    for words in ("no rule after 3s", "no rule after 4s", "the widget is bent"):
        finish(command(f"echo {words}; exit 1"))
    first, again, other = (e["id"] for each in spooled() for e in each.get("errors", ()))
    assert first == again != other


def test_streams_that_are_one_file_stay_in_order(command, tmp_path):
    with open("out", "wb") as out:
        script = "i=0; while [ $((i += 1)) -le 500 ]; do echo $i; echo $i >&2; done"
        finish(command(script), stdout=out, stderr=out)
    assert (tmp_path / "out").read_text() == "".join(f"{i}\n{i}\n" for i in range(1, 501))


def test_a_closed_pipe_reaches_the_command(command):
    with subprocess.Popen(command("while :; do echo y; done"), **PIPES) as process:
        assert process.stdout.read(2) == b"y\n"
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (-signal.SIGPIPE, b"")


def test_a_pipe_that_nobody_reads_does_not_keep_it_from_being_stopped(command):
    script = "printf %99999s; echo >&2; read x"
    with subprocess.Popen(command(script), **PIPES) as run:
        run.stderr.readline()
        run.terminate()
        assert run.wait(30) == -signal.SIGTERM


def test_a_process_that_is_left_behind_is_not_waited_for_and_can_still_write(command):
    with subprocess.Popen(command("exec 3<&0; (read x <&3; echo $x) &"), **PIPES) as process:
        assert process.wait(30) == 0
        assert process.communicate(b"late\n", 30) == (b"late\n", b"")


def test_a_fault_in_the_reading_does_not_harm_the_command(command):
    prelude = "from ambient_awareness import ErrorReader; ErrorReader.feed = None"
    done = finish(command(r"print('a\n' * 499999); exit(3)", sys.executable, prelude))
    assert (done.returncode, done.stdout.count(b"\n")) == (3, 500000)
    assert done.stderr.startswith(b"ambient: some errors were not reported: TypeError")


def test_a_flood_is_passed_on_while_the_reading_is_stopped_and_its_end_is_read(command, spooled):
    flood = rf"""{sys.executable} -c 'print(end="fine\n" * 2000000)'"""
    script = f"kill -STOP $PPID; {flood}; echo ERROR late; kill -CONT $PPID"
    assert len(finish(command(script)).stdout) == 10_000_011
    reports = [each for each in spooled() if each["kind"] == "errors_logged"]
    assert sum(each["skipped"] for each in reports) > 1_000_000
    assert "late" in reports[-1]["errors"][0]["reason"]


def test_many_long_errors_fit_the_spool(command, spooled):
    script = "for a in 'abcdefghi':\n for b in 'ghjklmnpqr': print('ERROR', f'x{a}{b}z ' * 190)"
    assert finish(command(script, sys.executable)).stderr == b""
    assert sum(len(each.get("errors", ())) for each in spooled()) > 30


def test_a_spool_that_nobody_reads_is_not_filled(command, spooled, tmp_path):
    prelude = "import ambient_awareness.cli.run_errors as r; r._MOST_SPOOLED = 2; r._GAP = 0"
    script = "import time\nfor _ in range(12): print('ERROR no', flush=True); time.sleep(0.1)"
    finish(command(script, sys.executable, prelude))
    reports = [each["errors"] for each in spooled() if "errors" in each]
    assert len(reports) <= 2 and sum(each["count"] for errors in reports for each in errors) == 12


ON_A_TERMINAL = """
import os, signal, sys, termios, tty
def size(*_): os.write(1, b"size %d %d\\n" % termios.tcgetwinsize(1))
signal.signal(signal.SIGWINCH, size)
signal.signal(signal.SIGCONT, lambda *_: os.write(1, b"resumed\\n"))
tty.setcbreak(0)
print("terminals", os.isatty(1), os.isatty(2))
size()
while True: print("key", os.read(0, 1))
"""


def test_a_terminal_keeps_its_size_keys_and_job_control(command, tmp_path, until, spooled):
    (tmp_path / "app.py").write_text(ON_A_TERMINAL)
    run = " ".join([*command("")[:-3], sys.executable, "app.py"])
    script = f"exec >&0 2>&0; set -m; {run}; echo suspended; fg"
    outer, inner = os.openpty()
    termios.tcsetwinsize(outer, (30, 100))
    login = "import os, sys; os.login_tty(0); os.execvp('bash', ['bash', '-c', sys.argv[1]])"
    shell = subprocess.Popen([sys.executable, "-c", login, script], stdin=inner)
    screen = bytearray()

    def shows(text):
        if select.select([outer], [], [], 0)[0]:
            screen.extend(os.read(outer, 4096))
        return text in screen

    try:
        until(lambda: shows(b"terminals True True\r\nsize 30 100\r\n"))
        termios.tcsetwinsize(outer, (40, 120))
        until(lambda: shows(b"size 40 120\r\n"))
        os.write(outer, b"r")
        until(lambda: shows(b"key b'r'\r\n"))
        os.write(outer, b"\x1a")
        until(lambda: shows(b"suspended") and shows(b"resumed"))
        os.write(outer, b"\x03")
        until(lambda: shows(b"KeyboardInterrupt") and shell.poll() is not None)
        assert spooled()[-1]["detail"] == "got SIGINT"
        assert not any(each.get("errors") for each in spooled())
    finally:
        with suppress(OSError):
            os.killpg(os.tcgetpgrp(outer) or shell.pid, signal.SIGKILL)
        shell.kill()
        shell.wait()
        os.close(outer)
        os.close(inner)
