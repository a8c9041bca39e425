"""`ambient hook claude-code`. It runs before every prompt, so it imports next to nothing."""

from __future__ import annotations

import _thread
import json
import os
import sys
import time

from ambient_awareness import discovery
from ambient_awareness.integrations.raw_http import post

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
DEADLINE = 8
PROFILE = "full"
_MAX_TEXT = 20_000
_MAX_SESSIONS = 200


def settings(command: str) -> dict[str, Any]:
    """What goes into Claude Code's `settings.json`."""
    hook = {"type": "command", "command": command, "timeout": DEADLINE + 2}
    return {"hooks": {event: [{"hooks": [hook]}] for event in EVENTS}}


def run_hook(words: list[str]) -> NoReturn:
    """Exits with 0 whatever happens: 2 would block the prompt, and any other shows an error."""
    try:
        _thread.start_new_thread(_leave_at_deadline, ())
        parts = [part for word in words for part in word.split("=", word.startswith("--"))]
        options = dict(zip(parts[::2], parts[1::2], strict=False))
        if len(parts) % 2 or options.keys() - {"--store", "--profile"}:
            raise ValueError("the only options are --store FOLDER and --profile NAME")
        given = json.loads(sys.stdin.buffer.read())
        _handle(given, options.get("--store"), options.get("--profile", PROFILE))
    except BaseException as error:
        print(f"ambient: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _leave_at_deadline() -> None:
    time.sleep(DEADLINE)
    os._exit(0)


def _handle(given: dict[str, Any], store: str | None, profile: str) -> None:
    event = given["hook_event_name"]
    if event not in EVENTS:
        return
    # `cwd` follows the agent's `cd`.
    project = discovery.project_of(os.environ.get("CLAUDE_PROJECT_DIR") or given.get("cwd") or ".")
    store = os.path.expanduser(store or discovery.default_store(project))
    name = "".join(char for char in str(given["session_id"]) if char.isalnum() or char == "-")
    file = os.path.join(store, "sessions", f"{name[:100]}.json")
    session = _load(file)
    if event == "Stop":
        if turn := session.pop("turn", None):
            session.pop("answered", None)
            reply = given.get("last_assistant_message")
            _commit(store, turn, reply[:_MAX_TEXT] if isinstance(reply, str) else None)
            _save(file, session)
        return
    human = event == "UserPromptSubmit"
    if not human and given.get("source") != "resume" and session.pop("mark", None):
        _save(file, session)  # The history has lost the briefing, even if the rest fails.
    text = str(given.get("prompt") or "")[:_MAX_TEXT]
    since = session.get("mark")
    if "answered" in session:  # The last prompt got no `Stop`.
        since = _without_news(since, session.pop("answered"))
    context, session["mark"], turn = _open(store, project, text, since, human, profile)
    output = {"hookEventName": event, "additionalContext": context}
    print(json.dumps({"hookSpecificOutput": output}), flush=True)
    if human:
        session["turn"], session["answered"] = turn, since
    _save(file, session)
    if not human:
        _forget_old(os.path.dirname(file))


def _without_news(latest: str | None, earlier: str | None) -> str | None:
    """The `latest` mark, but only as far on in the news as the `earlier` one."""
    from ambient_awareness.renderers.marks import read_mark, write_mark

    mark, before = read_mark(latest), read_mark(earlier)
    if not (mark and mark.position):
        return latest
    if before and before.position:
        return write_mark(mark._replace(log=before.log, position=before.position))
    return write_mark(mark._replace(log=""))


def _open(
    store: str, project: str, text: str, since: str | None, human: bool, profile: str
) -> tuple[Any, ...]:
    """The context, the mark, and what `_commit` needs: a server's id, or an event's fields."""
    if server := discovery.find_server(store):
        try:
            asked = {"text": text, "human": human, "since": since, "profile": profile}
            status, turn = post(server, "/turns", asked)
            if status == 403:
                raise ValueError(f"the server's token is not for the profile {profile!r}")
            if status == 201:
                if not human:
                    post(server, f"/turns/{turn['id']}/abort", {})
                return turn["context"], turn["mark"], str(turn["id"])
        except OSError:
            pass
    from ambient_awareness.integrations.claude_code_alone import open_turn

    return open_turn(store, project, text, since, human, profile)


def _commit(store: str, turn: str | dict[str, Any], reply: str | None) -> None:
    if isinstance(turn, dict):
        from ambient_awareness.integrations.sending import send

        send(store, [turn | {"reply": reply}])
    elif server := discovery.find_server(store):
        post(server, f"/turns/{turn}/commit", {"reply": reply} if reply else {})


def _load(file: str) -> dict[str, Any]:
    try:
        with open(file, "rb") as opened:
            return dict(json.load(opened))
    except (OSError, ValueError, TypeError):
        return {}


def _save(file: str, session: dict[str, Any]) -> None:
    folder, part = os.path.dirname(file), f"{file}.{os.getpid()}"
    for each in (os.path.dirname(folder), folder):
        os.makedirs(each, 0o700, exist_ok=True)
    with open(part, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as opened:
        opened.write(json.dumps(session).encode())
    os.replace(part, file)


def _forget_old(folder: str) -> None:
    for entry in sorted(os.scandir(folder), key=os.path.getmtime)[:-_MAX_SESSIONS]:
        os.unlink(entry)
