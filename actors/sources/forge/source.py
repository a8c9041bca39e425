"""Looks at the branch on each tick, and asks GitHub when it has changed or the time has come."""

from collections.abc import Iterator
from pathlib import Path

from ambient_awareness.actors.runtime.back_off import back_off
from ambient_awareness.actors.sources.base import Context, LiveSource, Reason
from ambient_awareness.actors.sources.forge import pulls
from ambient_awareness.actors.sources.forge.api import Api, ForgeError, Quota, RateLimited
from ambient_awareness.actors.sources.forge.remotes import Clone, Target, hosts_of
from ambient_awareness.config.tables import Forge
from ambient_awareness.events.git import Checkout
from ambient_awareness.events.masking import safe_text
from ambient_awareness.events.workspace import ForgeStatus, PullRequest

# With no token GitHub allows 60 requests an hour, and a round takes seven or more.
_INTERVAL, _KEYLESS_INTERVAL = 60.0, 600.0
_LONGEST_BACKOFF = 900.0


class ForgeSource(LiveSource):
    every_in_turn = 3.0

    def __init__(self, name: str, every: float, path: Path, forge: Forge, quota: Quota) -> None:
        self._context = Context()  # That of the latest poll.
        self._api = Api(forge, quota, lambda: self._context.now())
        self._interval = forge.interval or (_INTERVAL if self._api.has_token else _KEYLESS_INTERVAL)
        super().__init__(name, min(every, self._interval))
        self._workspace, self._quota = safe_text(str(path)), quota
        self._clone = Clone(path, hosts_of(forge))
        self._status = ForgeStatus(workspace=self._workspace)
        self._sent: ForgeStatus | None = None
        self._target: Target | None = None
        self._pushes: object = None
        self._open: tuple[str, int] | None = None  # The target's, which needs no search.
        self._asked_at = 0.0
        self._error: str | None = None
        self._failures = 0

    def interrupt(self) -> None:
        self._api.abort()

    def poll(self, context: Context) -> Iterator[ForgeStatus]:
        self._context, is_forced = context, context.reason is Reason.FORCED
        if context.is_first and (held := context.state().pull_requests.get(self._workspace)):
            self._status = ForgeStatus(workspace=held.workspace, branch=held.branch, pull=held.pull)
        if context.must_resend:
            self._sent = None
        checkout = self._checkout()
        target = self._clone.target(checkout.branch if checkout else None)
        if self._status.branch != (target.branch if target else None):
            # Sent first, so that a request that fails or hangs leaves no other branch's standing.
            self._status = ForgeStatus(workspace=self._workspace)
            yield from self._unsent()
        self.note = None if target else "no branch that is pushed to the configured host"
        pushes, is_new = self._clone.pushes(), target != self._target
        is_due = is_forced or is_new or pushes != self._pushes or self._has_waited()
        self._target, self._pushes = target, pushes
        if is_new:
            self._open, self._error, self._failures = None, None, 0
        if target and is_due:
            self._ask(target)
        if self._error:  # Between rounds too, as what is shown is still old.
            raise ForgeError(self._error)
        yield from self._unsent()

    def _has_waited(self) -> bool:
        pause = back_off(self._failures + 1, self._interval, _LONGEST_BACKOFF)
        # Half a tick early, or a timer's jitter would cost a whole one.
        waited = abs(self._context.now() - self._asked_at)
        return waited >= max(self._interval, pause) - self.every / 2

    def _ask(self, target: Target) -> None:
        self._asked_at = self._context.now()
        try:
            pull = self._read(target)
        except ForgeError as error:
            self._error = str(error)
            if isinstance(error, RateLimited):
                self._asked_at = 0.0  # The quota says when.
            else:
                self._open, self._failures = None, self._failures + 1
            return
        self._quota.all_answered(self._context.now())
        self._error, self._failures = None, 0
        self._status = ForgeStatus(workspace=self._workspace, branch=target.branch, pull=pull)

    def _read(self, target: Target) -> PullRequest | None:
        def is_ours(commit: str) -> bool:
            known, checkout = self._status.pull, self._checkout()
            return (
                (known is not None and known.head == commit)
                or (checkout is not None and checkout.head == commit)
                or self._clone.has_been_at(target.branch, commit)
            )

        found = self._open or pulls.find(self._api, target, is_ours)
        pull = pulls.read(self._api, *found, self._status.pull) if found else None
        self._open = found if pull and pull.state in ("open", "draft") else None
        return pull

    def _checkout(self) -> Checkout | None:
        workspace = self._context.state().workspaces.get(self._workspace)
        return workspace.git.checkout if workspace and workspace.git else None

    def _unsent(self) -> list[ForgeStatus]:
        before, self._sent = self._sent, self._status
        return [] if self._status == before else [self._status]
