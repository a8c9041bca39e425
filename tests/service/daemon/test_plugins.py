"""Plug-ins as a coding agent's hooks meet them."""

import json
import os

import pytest

PLUG_IN = """
from ambient_awareness import Section, events

def section(settings, workspace):
    text = f"{WORDS} in {workspace.name}"
    return Section("Mine", [events.Tick], text, lambda text, _: text, lambda text, now: text)
"""


def install(site, words):
    (site / f"mine-{words}.dist-info").mkdir(parents=True)
    (site / f"mine-{words}.dist-info/METADATA").write_text(f"Name: mine\nVersion: {words}\n")
    points = "[ambient_awareness.sections]\nmine = mine:section\n"
    (site / f"mine-{words}.dist-info/entry_points.txt").write_text(points)
    (site / "mine.py").write_text(f"WORDS = {words!r}\n{PLUG_IN}")


@pytest.mark.slow
@pytest.mark.parametrize("daemon", ["0", "1"])
def test_a_missing_plug_in_costs_its_own_line_until_it_is_installed(
    project, user_config, tmp_path, monkeypatch, line, daemon
):
    (tmp_path / "site").mkdir()
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path / "site"), os.getcwd()]))
    monkeypatch.setenv("AMBIENT_DAEMON", daemon)
    user_config.write_text('sections = ["git", "alerts", "mine"]\n[plugins.mine]\n')
    given = json.dumps({"hook_event_name": "SessionStart", "session_id": "first"})
    said = project.run("hook", "claude-code", input=given).stdout
    told = json.loads(said)["hookSpecificOutput"]["additionalContext"]
    assert line(told, "Git") and project.is_running() == (daemon == "1")
    assert "no installed package offers it" in line(told, "Possibly out of date")

    install(tmp_path / "site", "1")
    told = project.hook()
    assert (line(told, "Mine"), line(told, "Possibly out of date")) == ("1 in project", None)
