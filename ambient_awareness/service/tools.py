"""Tools for a model: its memory, and the rest of what a briefing had no room for."""

import os
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from typing import Any, NamedTuple, cast

from ambient_awareness.actors.memory.system import Recollection
from ambient_awareness.api.awareness import Awareness
from ambient_awareness.api.client.client import Client
from ambient_awareness.conversation.briefing import iso
from ambient_awareness.conversation.calls import Conversation
from ambient_awareness.conversation.reader import user_name
from ambient_awareness.events.git import Commit
from ambient_awareness.events.masking import safe_text
from ambient_awareness.renderers.escaping import clean
from ambient_awareness.renderers.profiles import Audience, profile_named
from ambient_awareness.service import project_answers
from ambient_awareness.state.core.news_log import Cursor

MAX_ROWS = 30
# A tool needs one of its sections to be shown. `recall` gives only the user's own past.
TOOL_SECTIONS: dict[str, set[str]] = {
    "recall": set(),
    "what_changed": {"git", "files"},
    "commits_touching": {"git"},
    "list_folder": {"files"},
    "uncommitted_files": {"git"},
    "failing_tests": {"tests"},
    "is_installed": {"run"},
    "explain": {"errors", "containers", "workloads", "changes"},
}
_MEMORY_FAULTS = {"memory", "memory file", "memory system"}
_NOT_SHOWN = "That is not available in this conversation."


class Caller(NamedTuple):
    """Whom a run is for, and what it may see. Its tools and sub-agents inherit this."""

    user: str
    profile: str | None = None
    sections: tuple[str, ...] | None = None


def shown_to(
    aware: Conversation, user: str, profile: str | None, sections: tuple[str, ...] | None
) -> set[str]:
    """Which of the workspace's sections this reader may see. It waits for no store."""
    page = aware.engine.reader.page
    audience = Audience(user_name(user), profile_named(profile) if profile else page.profile)
    view = page.view(audience, Cursor(), sections)
    needed = set[str]().union(*TOOL_SECTIONS.values()) - view.page.hosts.keys()
    return set(filter(view.shows, needed))


def tools_for(
    aware: Conversation, caller: Callable[[], Caller], environ: Mapping[str, str] | None = None
) -> list[Callable[..., str]]:
    """`caller` is asked at each call, so the model cannot choose a user.

    `environ` is the caller's, if that is not this process's.
    """

    def recall(query: str) -> str:
        """Search what is remembered of earlier conversations with this user.

        Args:
            query: Words to look for.
        """
        memory = cast("Awareness | Client", aware)
        rows = [_recollection(each) for each in memory.recall(query, user=caller().user)]
        if not rows and _is_memory_away(memory.status()):
            return "Memory cannot be read just now, so this may have been said before."
        return _listed(rows, "Nothing is remembered about that.")

    def what_changed(minutes: float = 60) -> str:
        """List the commits made and the files changed in the workspace lately, newest first.

        Args:
            minutes: How far back to look.
        """
        if not 0 < minutes < 1e9:
            return "minutes must be a positive number."
        if not (shown := shown_to(aware, *caller()) & {"git", "files"}):
            return _NOT_SHOWN
        answer = aware.state.world.changed_since(aware.engine.now() // 1 - minutes * 60)
        commits = [_commit(each) for each in answer.commits]
        files = [
            f"{'removed' if each.removed else 'changed'} {clean(each.path, 200)}"
            for each in answer.files
        ]
        parts = {
            "git": _listed(commits, "No commits."),
            "files": _listed(files, "No files changed."),
        }
        return "\n".join(parts[each] for each in parts if each in shown) + _caveat(answer.complete)

    def commits_touching(path: str) -> str:
        """List the recent commits that changed a file or folder, newest first.

        Args:
            path: A file or folder in the workspace.
        """
        if "git" not in shown_to(aware, *caller()):
            return _NOT_SHOWN
        answer = aware.state.world.commits_touching(path)
        rows = [_commit(each) for each in answer.commits]
        return _listed(rows, "No recent commit changed that.") + _caveat(answer.complete)

    def list_folder(path: str = ".", skip: int = 0) -> str:
        """List a folder of the workspace, without what git ignores.

        Args:
            path: The folder.
            skip: How many names to pass over, to go on with a long list.
        """
        if "files" not in shown_to(aware, *caller()):
            return _NOT_SHOWN
        return project_answers.folder_listing(aware.state, path, skip)

    def uncommitted_files(skip: int = 0) -> str:
        """List every file that is conflicted, staged, modified, deleted or untracked.

        Args:
            skip: How many to pass over, to go on with a long list.
        """
        if "git" not in shown_to(aware, *caller()):
            return _NOT_SHOWN
        return project_answers.uncommitted(aware.state, skip)

    def failing_tests(skip: int = 0) -> str:
        """List every test that failed when it last ran. This runs none.

        Args:
            skip: How many to pass over, to go on with a long list.
        """
        if "tests" not in shown_to(aware, *caller()):
            return _NOT_SHOWN
        return project_answers.failures(aware.state, skip)

    def is_installed(name: str = "") -> str:
        """Say whether a program is on PATH, or a Python or Node package is installed.

        Args:
            name: The program or package. With none, all commands and all that is missing.
        """
        if "run" not in shown_to(aware, *caller()):
            return _NOT_SHOWN
        if environ is None:
            return project_answers.installed(aware.state, name, os.environ)
        from ambient_awareness.coding.environments import with_environment

        return project_answers.installed(with_environment(aware.state, environ), name, environ)

    def explain(key: str = "") -> str:
        """Give the evidence on an alert or error: whole tracebacks, last log lines and diffs.

        Args:
            key: Its key, or a word of it, such as a service's name. With none, the worst problem.
        """
        user, profile, sections = caller()
        if not shown_to(aware, user, profile, sections) & TOOL_SECTIONS["explain"]:
            return _NOT_SHOWN
        try:
            return aware.engine.explain(key, aware.engine.request(user, sections, profile))
        except ValueError as error:
            return str(error)

    tools: list[Callable[..., str]] = [recall, what_changed, commits_touching, list_folder]
    tools += uncommitted_files, failing_tests, is_installed, explain
    if isinstance(aware, Client):
        return [_on_the_server(aware, each, caller) for each in tools]
    return tools


def _on_the_server(
    client: Client, tool: Callable[..., str], caller: Callable[[], Caller]
) -> Callable[..., str]:
    @wraps(tool)
    def ask(*given: Any, **named: Any) -> str:
        bound = signature(tool).bind(*given, **named).arguments.items()
        arguments = {name: safe_text(v) if isinstance(v, str) else v for name, v in bound}
        asked = {"name": tool.__name__, "arguments": arguments, **caller()._asdict()}
        return client.engine.ask_for_turn("tool", asked) or "That cannot be looked up just now."

    return ask


def _is_memory_away(status: Mapping[str, Any]) -> bool:
    """A pass beside the store's holder has a failed source of that name, and none of its memory."""
    return "store" in status["sources"] or bool(status["faults"].keys() & _MEMORY_FAULTS)


def _recollection(found: Recollection) -> str:
    reply = f" | answer: {clean(found.reply, 400)}" if found.reply else ""
    day = iso(found.at)[:10]
    return f"{day} {clean(found.kind)}: {clean(found.text, 400)}{reply}"


def _commit(commit: Commit) -> str:
    return f"commit {clean(commit.sha[:8])} {clean(commit.subject, 120)}"


def _listed(rows: list[str], empty: str) -> str:
    more = [f"and {len(rows) - MAX_ROWS} more"] if len(rows) > MAX_ROWS else []
    return "\n".join(f"- {row}" for row in rows[:MAX_ROWS] + more) or empty


def _caveat(complete: bool) -> str:
    return "" if complete else "\nThis may be incomplete."
