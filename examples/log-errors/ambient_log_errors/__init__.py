"""A plug-in that follows a log file, and tells a model of its errors. See its README."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ambient_awareness import Section, events
from ambient_log_errors.following import Follower


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: Path
    name: str = "Log"
    pattern: re.Pattern[str] = re.compile(r"\b(ERROR|CRITICAL|FATAL)\b")
    minutes: int = Field(5, ge=1, le=60)
    burst: int = Field(10, ge=1)
    every: float = Field(5, ge=0.01)


class LogRead(events.Event):
    """One look at the log. It is sent even when nothing was added, to say that the log is read."""

    errors: int = 0
    latest: str | None = None
    is_first: bool = False


class Errors(NamedTuple):
    """`recent` has when errors were seen and how many, and `since` is when following began."""

    since: float | None = None
    recent: tuple[tuple[int, int], ...] = ()
    latest: str | None = None
    latest_at: float = 0.0


def section(table: dict[str, Any]) -> Section[Errors]:
    """The entry point. It is given the table `[plugins.log_errors]`."""
    try:
        settings = Settings(**table)
    except ValidationError as error:  # Its own text would repeat the values.
        faults = (f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        raise ValueError("; ".join(faults)) from None
    window, follower = 60 * settings.minutes, Follower(settings.path.expanduser().absolute())
    has_read = False

    def look() -> LogRead:
        nonlocal has_read
        count, latest = 0, None
        for raw in follower.new_lines():
            if settings.pattern.search(text := raw.decode(errors="replace")):
                count, latest = count + 1, text.strip()
        is_first, has_read = not has_read, True
        return LogRead(errors=count, latest=latest, is_first=is_first)

    def fold(errors: Errors, event: LogRead) -> Errors:
        now = event.at or 0.0
        counts = {second: count for second, count in errors.recent if now - second < window}
        if event.errors:
            counts[int(now)] = counts.get(int(now), 0) + event.errors
        if event.latest:
            errors = errors._replace(latest=event.latest[:200], latest_at=now)
        since = now if event.is_first or errors.since is None else errors.since
        return errors._replace(since=since, recent=tuple(counts.items()))

    def line(errors: Errors, now: float) -> str | None:
        if errors.since is None:
            return None
        count = sum(count for _, count in errors.recent)  # As of the last look, like the problem.
        text = f"{count or 'no'} error{'' if count == 1 else 's'} in the last {settings.minutes}m"
        if now - errors.since < window:  # What came before is unknown, and so is the rate.
            text += f" (followed only since {_ago(now - errors.since)})"
        elif count:
            text += f" ({count / settings.minutes:.1f} a minute)"
        if errors.latest:
            text += f" | latest {_ago(now - errors.latest_at)}: {errors.latest}"
        return text

    def problems(errors: Errors) -> events.Problem | None:
        if sum(count for _, count in errors.recent) < settings.burst:
            return None
        text = f"{settings.path.name}: {settings.burst} or more errors in {settings.minutes}m"
        return events.Problem(key=f"{settings.name.lower()}:burst", text=text)

    return Section(
        settings.name,
        [LogRead],
        Errors(),
        fold,
        line,
        source=look,
        every=settings.every,
        problems=problems,
        sample=True,
    )


def _ago(seconds: float) -> str:
    size, unit = next(
        pair for pair in ((3600, "h"), (60, "m"), (1, "s")) if max(seconds, 1) >= pair[0]
    )
    return f"{max(0, int(seconds // size))}{unit} ago"
