"""Claude Code and Codex without a model: they run real tools, and call hooks as the real ones do.

A step is the name of a public method and its argument, such as `edit src/tax.py RATE = 2`, and
`$` stands for `run`. The hooks and their matchers are those that the measured copy registers.
"""

import json
import re
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.plays.desk import Desk

Outcome = tuple[int, Any]  # An exit code, and the tool's response.


@dataclass
class Call:
    """One call of a tool, with what our hooks gave the model."""

    step: str
    held: str = ""
    is_held_again: bool = False
    update: str = ""
    failure: str = ""


class Agent:
    name: str

    def __init__(self, desk: Desk, folder: str) -> None:
        self.desk = desk
        self.project = self.cwd = desk.home / folder
        self.calls: list[Call] = []
        self.heard: list[str] = []
        self._hooks = json.loads(desk.shell(f"{desk.ambient} hook {self.name} --print-config"))
        self._process: subprocess.Popen[str] | None = None
        self._sub: dict[str, str] = {}
        self._meanwhile: Callable[[], object] = lambda: None
        self._step = self._session = ""

    def play(self, step: str, meanwhile: Callable[[], object] = lambda: None) -> None:
        """`meanwhile` happens while the step's tool runs."""
        if self._process is None:
            self._launch()
        verb, *argument = step.split(" ", 1)
        self._step, self._meanwhile = step, meanwhile
        getattr(self, "run" if verb == "$" else verb)(*argument)

    def start(self) -> None:
        """Any first step starts the agent. This one does no more."""

    def prompt(self) -> None:
        """The turn ends, if one is open, and the user asks for more."""
        self.stop()
        self._is_in_turn = True
        self._tell("UserPromptSubmit", prompt="Go on with the next part")
        self._before_prompt = self._last_record
        self._record(type="user", permissionMode="default", message={"role": "user"})

    def stop(self) -> None:
        if self._is_in_turn:
            self._record(type="assistant", message={"role": "assistant", "content": []})
            self._tell("Stop", stop_hook_active=False, last_assistant_message="Done.")
        self._is_in_turn = False

    def compact(self) -> None:
        self._tell("PreCompact", trigger="auto")
        self._record(type="system", subtype="compact_boundary")
        self.heard.clear()
        self._tell("PostCompact", trigger="auto")
        self._tell("SessionStart", source="compact")

    def clear(self) -> None:
        self.stop()
        self._tell("SessionEnd", reason="clear")
        self._converse("clear")

    def quit(self) -> None:
        self.stop()
        self._tell("SessionEnd", reason="prompt_input_exit")
        self.kill()

    def kill(self) -> None:
        """As when its terminal is closed: no hook says so."""
        if self._process:
            self._process.communicate()
        self._process = None

    def delegate(self) -> None:
        """The steps up to `collect` are a sub-agent's."""
        self._task = self._ask("Agent", {"prompt": "Do a part", "description": "A part"})
        self._sub = {"agent_id": uuid.uuid4().hex[:17], "agent_type": "general-purpose"}
        self._tell("SubagentStart")

    def collect(self) -> None:
        self._tell("SubagentStop", stop_hook_active=False)
        self._sub = {}
        self._answer(*self._task, 0, {"status": "completed"})

    def think(self, seconds: str) -> None:
        time.sleep(float(seconds))

    def hooked(self, command: str) -> None:
        """Another hook of the user's, which is slower than ours. It is no call of a tool."""
        self._spawn(command, self.cwd)

    def _launch(self) -> None:
        self.cwd = self.project
        self._process = subprocess.Popen(
            [sys.executable, "-IS", Path(__file__).with_name("parent.py")],
            cwd=self.project,
            env=self.desk.env | self._env(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._converse("startup")

    def _converse(self, source: str) -> None:
        self._session, self._is_in_turn = str(uuid.uuid4()), False
        self._transcript = self.desk.home / f"{self._session}.jsonl"
        self._seen: dict[Path, str] = {}
        self._last_record: str | None = None
        self._tell("SessionStart", source=source)
        self.prompt()

    def _spawn(self, command: str, folder: Path, given: str = "") -> tuple[int, str]:
        print(json.dumps([command, str(folder), given]), file=self._process.stdin, flush=True)
        code, output = json.loads(self._process.stdout.readline())
        return code, output

    def _hook(self, event: str, **fields: Any) -> dict[str, str]:
        folder = self._hook_folder()
        given = {"session_id": self._session, "transcript_path": str(self._transcript)}
        given |= {"cwd": str(folder), "hook_event_name": event, "permission_mode": "default"}
        for group in self._hooks["hooks"].get(event, []):
            if "tool_name" in fields and not re.fullmatch(
                group.get("matcher") or ".*", fields["tool_name"]
            ):
                continue
            (hook,) = group["hooks"]
            _, said = self._spawn(hook["command"], folder, json.dumps(given | self._sub | fields))
            if said and not said.startswith("{"):
                raise RuntimeError(f"{event} of `{self._step}` failed: {said}")
            return json.loads(said or "{}").get("hookSpecificOutput", {})
        return {}

    def _tell(self, event: str, **fields: Any) -> str:
        text = self._hook(event, **fields).get("additionalContext", "")
        self.heard += [text] if text else []
        return text

    def _ask(self, tool: str, asked: dict[str, Any]) -> tuple[Call, dict[str, Any]]:
        """A call that is held is repeated once, and then runs whatever the answer."""
        if not self._is_in_turn:
            self.prompt()
        self.calls.append(call := Call(self._step))
        while not call.is_held_again:
            id = f"toolu_{uuid.uuid4().hex}"
            use = {"type": "tool_use", "id": id, "name": tool, "input": asked}
            self._record(type="assistant", message={"role": "assistant", "content": [use]})
            fields = {"tool_name": tool, "tool_input": asked, "tool_use_id": id}
            answer = self._hook("PreToolUse", **fields)
            call.update = answer.get("additionalContext", "")  # It arrives with the result.
            if answer.get("permissionDecision") != "deny":
                break
            call.is_held_again = bool(call.held)
            call.held = answer["permissionDecisionReason"]
        return call, fields

    def _answer(self, call: Call, fields: dict[str, Any], code: int, response: Any) -> None:
        event, result = self._result(fields, code, response)
        self.heard += [call.update] if call.update else []
        call.update += self._tell(event, **fields, **result)
        call.failure = str(response) if code else ""
        block = {"type": "tool_result", "tool_use_id": fields["tool_use_id"]}
        self._record(type="user", message={"role": "user", "content": [block]})

    def _use(self, tool: str, asked: dict[str, Any], work: Callable[[], Outcome]) -> None:
        pending = self._ask(tool, asked)
        self._meanwhile()
        self._answer(*pending, *work())

    def _append(self, record: dict[str, Any]) -> None:
        with self._transcript.open("a") as file:
            print(json.dumps(record, separators=(",", ":")), file=file)


class ClaudeCode(Agent):
    name = "claude-code"

    def run(self, command: str) -> None:
        def work() -> Outcome:
            code, output = self._spawn(command, self.cwd)
            return code, {"stdout": output[:30_000], "stderr": "", "interrupted": False}

        self._use("Bash", {"command": command, "description": "Run it"}, work)

    def background(self, command: str) -> None:
        def work() -> Outcome:
            self._spawn(f"({command}) >/dev/null 2>&1 &", self.cwd)
            return 0, {"stdout": "", "stderr": "", "interrupted": False, "backgroundTaskId": "b1"}

        self._use("Bash", {"command": command, "run_in_background": True}, work)

    def cd(self, folder: str) -> None:
        def work() -> Outcome:
            self.cwd = (self.cwd / folder).resolve()
            return 0, {"stdout": "", "stderr": "", "interrupted": False}

        self._use("Bash", {"command": f"cd {folder}"}, work)

    def read(self, name: str) -> None:
        def work() -> Outcome:
            self._seen[path] = text = path.read_text()
            lines = {"startLine": 1, "numLines": text.count("\n"), "totalLines": text.count("\n")}
            return 0, {"type": "text", "file": {"filePath": str(path), "content": text} | lines}

        path = self.cwd / name
        self._use("Read", {"file_path": str(path)}, work)

    def grep(self, word: str) -> None:
        def work() -> Outcome:
            found = self._spawn(f"git grep -l {word}", self.cwd)[1].splitlines()
            return 0, {"mode": "files_with_matches", "filenames": found, "numFiles": len(found)}

        self._use("Grep", {"pattern": word}, work)

    def edit(self, argument: str) -> None:
        """Adds lines at the end of a file."""
        name, added = argument.split(" ", 1)
        text = self._known(name)
        old = "".join(text.splitlines(keepends=True)[-3:])
        asked = {"old_string": old, "new_string": f"{old}{added}\n", "replace_all": False}
        self._change("Edit", name, asked, f"{text}{added}\n")

    def write(self, argument: str) -> None:
        name, text = argument.split(" ", 1)
        self._known(name)
        self._change("Write", name, {"content": f"{text}\n"}, f"{text}\n")

    def rewind(self) -> None:
        """The user takes back the last prompt, and with it all that followed."""
        self.stop()
        self._last_record = self._before_prompt
        self.heard.clear()

    def _known(self, name: str) -> str:
        """Claude Code changes no file that its model has not read as it is now."""
        path = self.cwd / name
        if path.exists() and self._seen.get(path) != path.read_text():
            self.read(name)
        return self._seen.get(path, "")

    def _change(self, tool: str, name: str, asked: dict[str, Any], text: str) -> None:
        def work() -> Outcome:
            self._seen[path] = _put(path, text)
            return 0, {"filePath": str(path), "userModified": False}

        path = self.cwd / name
        self._use(tool, {"file_path": str(path)} | asked, work)

    def _result(self, fields: dict[str, Any], code: int, response: Any) -> tuple[str, dict]:
        if not code:
            return "PostToolUse", {"tool_response": response}
        error = f"Exit code {code}\n{response['stdout']}"
        return "PostToolUseFailure", {"error": error, "is_interrupt": False}

    def _record(self, **record: Any) -> None:
        if not self._sub:
            parent, self._last_record = self._last_record, str(uuid.uuid4())
            link = {"parentUuid": parent, "isSidechain": False}
            self._append(link | record | {"uuid": self._last_record, "sessionId": self._session})

    def _hook_folder(self) -> Path:
        return self.cwd

    def _env(self) -> dict[str, str]:
        return {"CLAUDE_PROJECT_DIR": str(self.project)}


class Codex(Agent):
    name = "codex"

    def run(self, command: str) -> None:
        self._use("Bash", {"command": command}, lambda: self._spawn(command, self.cwd))

    def background(self, command: str) -> None:
        self.run(f"({command}) >/dev/null 2>&1 &")

    def cd(self, folder: str) -> None:
        """It gives later commands a `workdir`, which only its transcript shows."""
        self.cwd = (self.cwd / folder).resolve()
        self.run("ls")

    def read(self, name: str) -> None:
        self.run(f"sed -n '1,240p' {name}")

    def grep(self, word: str) -> None:
        self.run(f"git grep -n {word} | head -50")

    def edit(self, argument: str) -> None:
        name, added = argument.split(" ", 1)
        text = (self.cwd / name).read_text()
        context = "".join(f" {line}\n" for line in text.splitlines()[-3:])
        self._patch("Update", name, f"@@\n{context}", added, text)

    def write(self, argument: str) -> None:
        name, text = argument.split(" ", 1)
        self._patch("Add", name, "", text, "")

    def _patch(self, verb: str, name: str, context: str, added: str, kept: str) -> None:
        def work() -> Outcome:
            _put(path, f"{kept}{added}\n")
            return 0, f"Exit code: 0\nOutput:\nSuccess. Updated the following files:\nM {named}\n"

        path = self.cwd / name
        named = name if self.cwd == self.project else path
        lines = context + "".join(f"+{line}\n" for line in added.split("\n"))
        patch = f"*** Begin Patch\n*** {verb} File: {named}\n{lines}*** End Patch\n"
        self._use("apply_patch", {"command": patch}, work)

    def _result(self, fields: dict[str, Any], code: int, response: Any) -> tuple[str, dict]:
        if fields["tool_name"] == "Bash":
            item = {"type": "CommandExecution", "id": fields["tool_use_id"]}
            self._append(
                {"payload": {"item": item | {"cwd": self.cwd.as_uri(), "exit_code": code}}}
            )
        return "PostToolUse", {"tool_response": response}

    def _record(self, **record: Any) -> None:
        """Of Codex's transcript, only the ends of commands are simulated."""

    def _hook_folder(self) -> Path:
        return self.project

    def _env(self) -> dict[str, str]:
        return {}


def _put(path: Path, text: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return text
