"""`ambient hook AGENT`. It runs at every prompt and tool call, so it imports next to nothing."""

from __future__ import annotations

import json
import os
import sys

from ambient_awareness import config_files, discovery
from ambient_awareness.hooks import deadline, routes
from ambient_awareness.hooks.sessions import Session, note_run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from ambient_awareness.coding.calls import Call, Request

PROFILE = "coding"


def run_hook(agent: str, words: list[str], seconds: float = deadline.SECONDS) -> NoReturn:
    """Exits with 0 whatever happens: 2 would block the prompt, and any other shows an error."""
    try:
        deadline.begin(seconds)
        parts = [part for word in words for part in word.split("=", word.startswith("--"))]
        options = dict(zip(parts[::2], parts[1::2], strict=False))
        if len(parts) % 2 or options.keys() - {"--store", "--profile", "--config"}:
            raise ValueError("the options are --store FOLDER, --profile NAME and --config FILE")
        _handle(agent, json.loads(sys.stdin.buffer.read()), options)
    except BaseException as error:
        from ambient_awareness.last_error import described

        print(f"ambient: {described(error)}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _handle(agent: str, given: dict[str, Any], options: dict[str, str]) -> None:
    adapter = __import__(f"{__package__}.agents.{agent.replace('-', '_')}", fromlist=["read"])
    call: Call | None = adapter.read(given)
    if call is None:
        return _print(adapter.output(given, ""))
    home = discovery.project_of(adapter.project_folder(given))
    home_store = os.path.expanduser(options.get("--store") or discovery.default_store(home))
    project = _worktree_at(call.get("cwd") or home, home) or home
    config = options.get("--config") and os.path.abspath(os.path.expanduser(options["--config"]))
    session = Session(home_store, call["conversation"], patience=deadline.SECONDS / 2)
    settings = _settings(project, config, session.data.get("settings"))
    keep_prompts = settings.get("keep_prompts") is True
    if "text" in call and not keep_prompts:
        call["text"] = ""
    note_run(agent, home_store)
    # With no memory of what it was told, a conversation would be briefed at each tool call.
    if not session.is_kept and call["moment"] not in ("start", "prompt"):
        return _print(adapter.output(given, ""))
    request: Request = {
        "call": call,
        "session": session.data,
        "project": project,
        "environ": discovery.program_environ(),
        "profile": options.get("--profile") or str(settings.get("profile") or PROFILE),
        "keep_prompts": keep_prompts,
        "knows_place": adapter.KNOWS_PLACE,
    }
    store = home_store if project == home else discovery.store_of(project)
    reply = routes.ask(store, config, request, is_home=project == home)
    _print(adapter.output(given, reply["text"]))
    # Only now, so that nothing unsent counts as told.
    return session.save(reply["session"] | {"settings": settings})


def _settings(project: str, config: str | None, last: object) -> dict[str, Any]:
    """Importing a TOML reader would take a third of a hook's time, so the last result is reused."""
    files = [_version(path) for path in config_files.config_paths(project, config)]
    if isinstance(last, dict) and last.get("files") == files:
        return last
    found = config_files.settings(project, config)
    profile = found.get("profile")
    return {
        "files": files,
        "profile": profile if isinstance(profile, str) else None,
        "keep_prompts": found.get("keep_prompts") is True,
    }


def _version(path: str) -> str:
    try:
        info = os.stat(path)
    except OSError:
        return path
    return f"{path} {info.st_ino} {info.st_ctime_ns} {info.st_size}"


def _print(text: str) -> None:
    if text:
        sys.stdout.buffer.write(text.encode() + b"\n")
        sys.stdout.flush()


def _worktree_at(folder: str, home: str) -> str | None:
    """Another checkout of the same repository. A `cd` into any other folder changes nothing."""
    project = discovery.project_of(folder)
    is_same = project != home and _repository(project) == _repository(home) is not None
    return project if is_same else None


def _repository(project: str) -> str | None:
    git = os.path.join(project, ".git")
    if not os.path.isfile(git):
        return git if os.path.isdir(git) else None
    with open(git, "rb") as file:
        pointer = os.fsdecode(file.read(4096).removeprefix(b"gitdir: ").rstrip(b"\r\n"))
    above = os.path.dirname(git := os.path.realpath(os.path.join(project, pointer)))
    return os.path.dirname(above) if os.path.basename(above) == "worktrees" else git
