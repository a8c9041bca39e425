"""`ambient hook AGENT`. It runs at every prompt and tool call, so it imports next to nothing."""

from __future__ import annotations

import os
import sys
import zlib

from ambient_awareness.hooks import deadline
from ambient_awareness.hooks.agents import NAMES, caller
from ambient_awareness.hooks.sessions import Session, note_run
from ambient_awareness.link import folders, light_json
from ambient_awareness.link.daemon import Daemon
from ambient_awareness.link.environ import program_environ
from ambient_awareness.link.router import Router
from ambient_awareness.link.server import Server

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from ambient_awareness.coding.calls import Call, Reply, Request

PROFILE = "coding"
_OPTIONS = {"--store", "--profile", "--config", *(f"--{kind}-folder" for kind in folders.KINDS)}
_SERVER_WAIT = 2
_MOST_ANSWERED = 32
_DEFAULTS: dict[str, Any] = {
    "profile": PROFILE,
    "keep_prompts": False,
    "daemon": True,
    "guard": "hold",
    "mute": [],
}


def run_hook(agent: str, options: dict[str, str], seconds: float = deadline.SECONDS) -> NoReturn:
    """Exits with 0 whatever happens: 2 would block the prompt, and any other shows an error."""
    try:
        deadline.begin(seconds)
        if options.keys() - _OPTIONS or "" in options.values():
            raise ValueError("the options are --store FOLDER, --profile NAME and --config FILE")
        for kind in folders.KINDS:
            if folder := options.get(f"--{kind}-folder"):
                folders.use_folder(kind, folder)
        _handle(agent, sys.stdin.buffer.read(), options)
    except BaseException as error:
        from ambient_awareness.service.last_error import described

        print(f"ambient: {described(error)}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _handle(named: str, sent: bytes, options: dict[str, str]) -> None:
    given = light_json.loads(sent)
    if (agent := caller(named, given)) not in NAMES:  # What it would pass on is not known.
        home = folders.project_of(os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd())
        return note_run(agent, folders.find_store(options.get("--store"), home))
    adapter = __import__(f"{__package__}.agents.{agent.replace('-', '_')}", fromlist=["read"])
    call: Call | None = adapter.read(given)
    if call is None:
        return _print(adapter.output(given, ""))
    home = folders.project_of(adapter.project_folder(given))
    home_store = folders.only_folder(folders.find_store(options.get("--store"), home), "hook")
    cwd = call.get("cwd") or home
    project = home if cwd == home else _worktree_at(cwd, home) or home
    config = options.get("--config")
    session = Session(home_store, call["conversation"], patience=deadline.SECONDS / 2)
    # Each config that has this hook runs it. With its time, an event's input is like no other's.
    answered = session.data.get("answered", [])
    if "timestamp" in given:
        if (event := zlib.crc32(sent)) in answered:
            return _print(adapter.output(given, ""))
        answered = [*answered, event][-_MOST_ANSWERED:]
    settings = _settings(project, config, session.data.get("settings"))
    keep_prompts, guard = settings["keep_prompts"], settings["guard"]
    if guard not in (obeyed := adapter.guards(given)) and guard != "off":
        guard = "hold" if obeyed else "off"
    if "text" in call and not keep_prompts:
        call["text"] = ""
    note_run(agent, home_store)
    # With no memory of what it was told, a conversation would be briefed at each tool call.
    if not session.is_kept and call["moment"] not in ("start", "prompt"):
        return _print(adapter.output(given, ""))
    is_closing = call["moment"] == "close"
    if is_closing and not session.data:
        return _print(adapter.output(given, ""))
    place = session.data.get("transcript")
    # A sub-agent is given its parent's transcript.
    if not (call.get("is_mute") or call.get("is_sub")):
        is_rewound, place = adapter.rewound(given, place)
        if is_rewound:
            call["is_rewound"] = True
    if call["moment"] == "start" or not session.data:  # Copilot's first hook is a prompt's.
        from ambient_awareness.hooks.other_hooks import has_other_hooks

        call["has_other_hooks"] = has_other_hooks(agent, home)
    request: Request = {
        "call": call,
        "agent": agent,
        "pid": os.getpid(),
        "guard": guard,
        "mute": settings["mute"],
        "session": session.data,
        "project": project,
        "environ": program_environ(),
        "profile": options.get("--profile") or settings["profile"],
        "keep_prompts": keep_prompts,
        "knows_place": adapter.KNOWS_PLACE,
    }
    store = home_store if project == home else folders.store_of(project)

    def alone(name: str, arguments: dict[str, Any]) -> Reply:
        from ambient_awareness.hooks.alone import answer_alone

        return answer_alone(store, config, arguments)

    # `AMBIENT_URL` names a server for the project that the conversation began in.
    has_server = project == home or "AMBIENT_URL" not in os.environ
    may_start = settings["daemon"] and os.environ.get("AMBIENT_DAEMON") != "0" and not is_closing
    daemon = Daemon(store, (project,), config, is_keeper=True, may_start=may_start)
    router = Router(Server(store, _SERVER_WAIT) if has_server else None, daemon, alone)
    reply = router.ask("hook", dict(request))
    held = reply.get("held")
    _print(adapter.refusal(given, held, guard) if held else adapter.output(given, reply["text"]))
    # Only now, so that nothing unsent counts as told.
    session.save(
        reply["session"] | {"settings": settings, "transcript": place, "answered": answered}
    )
    if held or reply["text"]:  # Most hooks tell nothing, and each import costs.
        from ambient_awareness.hooks import told

        told.note(request, reply)
    return None


def _settings(project: str, config: str | None, last: object) -> dict[str, Any]:
    """Importing a TOML reader would take a third of a hook's time, so the last result is reused."""
    paths = folders.config_layers(project, config).values()
    versions = {path: version for path in paths if (version := folders.version_of(path))}
    if isinstance(last, dict) and last.get("versions") == versions and last.keys() >= {*_DEFAULTS}:
        return last
    found: dict[str, Any] = {}
    if versions:
        from ambient_awareness.config import files as config_files

        found = config_files.settings(project, config)
    return {"versions": versions} | {key: found.get(key, each) for key, each in _DEFAULTS.items()}


def _print(text: str) -> None:
    if text:
        sys.stdout.buffer.write(text.encode() + b"\n")
        sys.stdout.flush()


def _worktree_at(folder: str, home: str) -> str | None:
    """Another checkout of the same repository. A `cd` into any other folder changes nothing."""
    project = folders.project_of(folder)
    is_same = (
        project != home
        and folders.repository_of(project) == folders.repository_of(home) is not None
    )
    return project if is_same else None
