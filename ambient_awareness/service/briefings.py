"""The operations that only look: the briefing in its forms, and the status."""

from collections.abc import Callable
from typing import Any, Literal

from ambient_awareness.actors.status import Status
from ambient_awareness.api.awareness import Awareness
from ambient_awareness.coding.environments import briefing_for
from ambient_awareness.conversation.briefing import Briefing, in_form
from ambient_awareness.events.fields import UNNAMED
from ambient_awareness.service.arguments import Arguments, ProfileName, Unavailable, User


class Reader(Arguments):
    user: User = UNNAMED
    profile: ProfileName | None = None
    # The caller's PATH and the like. With it, the answer also has what has only just happened.
    environ: dict[str, str] | None = None

    def briefing_in(self, aware: Awareness) -> Briefing:
        if self.environ is None:
            return aware.briefing(self.user, self.profile)
        return briefing_for(aware, self.environ, self.user, self.profile)


class Brief(Reader):
    form: Literal["text", "json", "telemetry"] = "text"


class Since(Reader):
    since: str | None = None


class Explain(Reader):
    key: str = ""


def operations(aware: Awareness) -> list[Callable[[Any], Any]]:
    def briefing(given: Reader) -> dict[str, Any]:
        found = given.briefing_in(aware)
        return {name: getattr(found, name) for name in ("text", "telemetry", "age", "data")}

    def brief(given: Brief) -> dict[str, str]:
        """What `ambient brief` prints."""
        return {"text": in_form(given.briefing_in(aware), given.form)}

    def explain(given: Explain) -> dict[str, str]:
        return {"text": aware.explain(given.key, user=given.user, profile=given.profile)}

    def frame(given: Reader) -> dict[str, Any]:
        """What `ambient watch` shows."""
        if not aware.engine.is_running:
            raise Unavailable("the loop is not running")
        found, ceiling = given.briefing_in(aware), aware.state.settings.max_tokens
        size = {"tokens": found.data["tokens"], "ceiling": ceiling}
        return {"text": found.text, "status": aware.status()} | size

    def mark(given: Since) -> dict[str, Any]:
        """The answer stays the same while only ages and small moves differ."""
        user = aware.state.settings.user_for(given.user)
        # Only its mark is read, so it is no turn on record.
        turn = aware.turn("", user=user, since=given.since, human=False, profile=given.profile)
        return {"mark": turn.mark, "news": aware.state.news_number}

    def status(given: Arguments) -> Status:
        return aware.status()

    return [briefing, brief, explain, frame, mark, status]
