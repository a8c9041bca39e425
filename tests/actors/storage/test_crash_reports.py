import subprocess
import sys

import pytest

from ambient_awareness.actors.storage.crash_reports import CrashReport, release_crash_reports
from ambient_awareness.actors.storage.spool_folders import Folders

HOLDER = """
import pathlib, sys
from ambient_awareness.actors.storage.crash_reports import CrashReport
report = CrashReport(pathlib.Path(sys.argv[1]), {"kind": "note"})
print(flush=True)
sys.stdin.read()
"""


def released(store):
    release_crash_reports(folders := Folders(store))
    return [each.read_bytes() for each in folders.waiting()]


@pytest.mark.slow
def test_a_report_is_sent_once_its_process_has_died(tmp_path, until):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        assert holder.stdout.readline() and released(tmp_path) == []
        holder.kill()
    assert until(lambda: released(tmp_path)) == [b'{"kind":"note"}']


def test_a_report_that_is_cancelled_while_it_is_being_read_is_not_sent(tmp_path):
    report = CrashReport(tmp_path, {"kind": "note"})
    (path,) = (tmp_path / "spool").iterdir()
    with path.open("rb"):
        report.cancel()
    assert released(tmp_path) == []
