"""The OpenCode plug-in under node, with a hook that misbehaves."""

import json
import subprocess
import sys

import pytest

from ambient_awareness.hooks.setup import plugin
from tests.programs import program

SCRIPT = """
const { AmbientAwareness } = await import("./plugin.mjs")
const hooks = await AmbientAwareness({ directory: "." })
const result = { output: "done" }
const call = { tool: "read", sessionID: "s", args: { a: "a".repeat(1e6) } }
await hooks["tool.execute.after"](call, result)
await hooks.event({ event: { type: "session.created" } })
console.log(JSON.stringify(result.output))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "output"),
    [
        ([sys.executable, "-c", """print('{"context": "$(news)"}')"""], "done\n\n$(news)"),
        ([sys.executable, "-c", "print('not JSON')"], "done"),
        ([sys.executable, "-c", "import signal; signal.pause()"], "done"),
        (["/no/such/ambient"], "done"),
    ],
)
def test_a_tool_survives_whatever_the_hook_does(tmp_path, words, output):
    (tmp_path / "plugin.mjs").write_text(
        plugin.source("opencode", words).replace("10_000", "1_500")
    )
    command = [program("node"), "--input-type=module", "-e", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=30, check=True)
    assert json.loads(done.stdout) == output


ASKING = """
const { AmbientAwareness } = await import("./plugin.mjs")
const hooks = await AmbientAwareness({ directory: "." })
for (const [id, parentID] of [["child", "top"], ["grandchild", "child"]]) {
  await hooks.event({ event: { type: "session.created", properties: { info: { id, parentID } } } })
}
for (const tool of ["bash", "files_write", "grep", "ambient_briefing"]) {
  const before = hooks["tool.execute.before"]({ tool, sessionID: "grandchild" }, { args: {} })
  console.log(await before.then(() => "runs", (error) => error.message))
}
"""
ECHO = """
import json, sys
given = json.load(sys.stdin)
print(json.dumps({"held": f"{given['family']} {given['is_opaque']}"}))
"""


@pytest.mark.slow
def test_a_hold_fails_the_tool_and_only_tools_that_may_write_are_asked_about(tmp_path):
    (tmp_path / "plugin.mjs").write_text(plugin.source("opencode", [sys.executable, "-c", ECHO]))
    command = [program("node"), "--input-type=module", "-e", ASKING]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=30, check=True)
    assert done.stdout.decode().splitlines() == ["top False", "top True", "runs", "runs"]
