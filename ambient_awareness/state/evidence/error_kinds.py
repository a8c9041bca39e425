"""One kind of error in one log, and whether it is unusual.

It comes in spells, which a quiet minute ends, and has a status in each:

new       its first spell
again     a later one
usual     it was in the backlog, or has come back a third time with no quiet hour between
earlier   it is a traceback at the very end of the backlog, so it may be an outage that is under way
surging   it is back, and goes on; or it is usual, and comes far more often than it ever did
"""

from typing import Literal

from ambient_awareness.events import LoggedError
from ambient_awareness.events.clipping import abridged, head
from ambient_awareness.events.fields import Instant
from ambient_awareness.events.frozen import evolve
from ambient_awareness.events.values import Value
from ambient_awareness.state.durations import HOUR

MINUTE = 60
USUAL_AFTER = 3  # Returns.
LEARNING = 5 * MINUTE  # For so long, the rate of a kind in the backlog is taken for its usual one.
SURGE_FLOOR, SURGE_FACTOR = 10, 5

Status = Literal["new", "again", "usual", "earlier", "surging"]


class ErrorKind(Value, kw_only=True):
    """`since`, `last` and `count` are those of its latest spell."""

    log: str
    reason: str
    place: str | None = None
    text: str = ""
    is_lasting: bool = False

    status: Status = "usual"
    is_active: bool = False
    is_mended: bool = False  # A later run has shown that it is gone.
    problem: str | None = None  # The key of the one that it is part of.
    since: Instant = 0.0
    last: Instant = 0.0
    count: int = 0

    was_there: bool = False
    returns: int = 0
    minute_began: Instant = 0.0
    in_minute: int = 0
    usual_peak: int = 0  # The most in a minute in which it was usual.
    learning_until: Instant = 0.0

    @property
    def words(self) -> str:
        place = f" ({self.place})" if self.place else ""
        return f"{self.log}: {abridged(self.reason, 160)}{place}"

    @property
    def is_news(self) -> bool:
        return self.is_active and self.status in ("new", "surging")

    @property
    def is_symptom(self) -> bool:
        """An access log says that a request failed, and never why."""
        return self.reason.startswith("HTTP 5")

    def in_backlog(
        self, error: LoggedError, at: float, now: float, *, is_recent: bool
    ) -> "ErrorKind":
        """`at` is when the log was last written, and `now` when following began."""
        kind = evolve(self, text=error.text or self.text, was_there=self.was_there or not self.last)
        if kind.was_there:
            kind = evolve(kind, learning_until=now + LEARNING)
        if kind.is_active and is_recent:  # It may have gone on while nobody followed the log.
            kind = evolve(kind, last=max(at, kind.last))
        is_unseen = error.is_lasting or (is_recent and error.place and not self.last)
        if kind.is_active or not is_unseen:
            return kind
        spell = {"since": at, "last": now, "count": 1, "is_lasting": error.is_lasting}
        return evolve(kind, status="earlier", is_active=True, is_mended=False, **spell)

    def repeated(self, error: LoggedError, at: float) -> "ErrorKind":
        kind = self if self.is_active else self._begun(error, at)
        if at - kind.minute_began >= MINUTE:
            calm = kind.in_minute if kind.status in ("usual", "earlier") else 0
            kind = evolve(kind, minute_began=at, in_minute=0, usual_peak=max(kind.usual_peak, calm))
        kind = evolve(
            kind,
            reason=head(error.reason, 400),
            place=error.place,
            text=error.text or kind.text,
            is_lasting=error.is_lasting,
            last=max(at, kind.last),
            count=kind.count + error.count,
            in_minute=kind.in_minute + error.count,
        )
        return kind if error.is_lasting or at < kind.learning_until else kind.judged()

    def _begun(self, error: LoggedError, at: float) -> "ErrorKind":
        returns = self.returns + 1 if at - self.last < HOUR else 0
        # A build or a test that fails is never noise.
        is_usual = (self.was_there or returns >= USUAL_AFTER) and not error.is_lasting
        status = "usual" if is_usual else "again" if self.last else "new"
        spell = {"since": at, "count": 0, "returns": returns}
        return evolve(self, status=status, is_active=True, is_mended=False, **spell)

    def judged(self) -> "ErrorKind":
        if self.status == "again" and self.count >= SURGE_FLOOR:
            return evolve(self, status="surging")
        if self.status not in ("usual", "earlier"):
            return self
        if self.in_minute < SURGE_FLOOR + SURGE_FACTOR * self.usual_peak:
            return evolve(self, status="usual")
        since, count = max(self.since, self.minute_began), min(self.count, self.in_minute)
        return evolve(self, status="surging", since=since, count=count)

    def has_stopped(self, at: float) -> bool:
        return at - self.last >= (HOUR if self.is_lasting else MINUTE)

    def has_calmed(self, at: float) -> bool:
        """A surge of what is always there ends when a minute's count is back at about the usual."""
        is_few = self.in_minute <= 2 * self.usual_peak
        return self.status == "surging" and is_few and at - self.minute_began >= MINUTE / 2

    def ended(self, *, is_mended: bool) -> "ErrorKind":
        in_minute = self.in_minute if self.status == "usual" else 0  # Trouble is not learned from.
        return evolve(self, is_active=False, is_mended=is_mended, problem=None, in_minute=in_minute)


def first_of_kind(log: str, error: LoggedError) -> ErrorKind:
    return ErrorKind(log=log, reason=head(error.reason, 400), place=error.place)
