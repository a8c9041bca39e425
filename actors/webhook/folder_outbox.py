"""The outbox of a single process. With a folder as the store, it outlasts the process."""

import threading
from collections.abc import Callable, Container
from dataclasses import replace
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.storage.private_files import replace_privately
from ambient_awareness.actors.storage.writer import Writer
from ambient_awareness.actors.webhook import OUTBOX_FILE
from ambient_awareness.actors.webhook.messages import Message
from ambient_awareness.actors.webhook.outbox import LOSSES, Contents, Pager, may_page, stands
from ambient_awareness.actors.webhook.paging import already_told
from ambient_awareness.config.tables import Webhook
from ambient_awareness.events import Event, UserErased
from ambient_awareness.state import State


def read_file(folder: Path) -> Contents:
    """Raises `OSError` or `ValueError` when it cannot be read."""
    if not (path := folder / OUTBOX_FILE).exists():
        return Contents([], [])
    if (content := path.read_bytes()).startswith(b"["):  # As 0.2.0 wrote it.
        return Contents(TypeAdapter(list[Message]).validate_json(content), [])
    return TypeAdapter(Contents).validate_json(content)


def write_file(folder: Path, contents: Contents) -> None:
    is_needed = contents.waiting or contents.incidents
    replace_privately(folder / OUTBOX_FILE, orjson.dumps(contents) if is_needed else None)


class FolderOutbox(Writer):
    """With no `webhook`, no new message is taken."""

    def __init__(
        self, folder: Path | None, webhook: Webhook | None, state: State, faults: Faults
    ) -> None:
        super().__init__("webhook outbox", faults)
        self.on_message: Callable[[], None] = lambda: None
        self._folder, self._webhook, self._state = folder, webhook, state
        self._lock, self._pager = threading.Lock(), Pager(faults)
        self._contents, self._is_damaged = Contents([], []), False
        if folder:
            try:
                self._contents = read_file(folder)
            except (OSError, ValueError):
                self._is_damaged = True
                text = f"{folder / OUTBOX_FILE} cannot be read, so what waited is lost"
                faults.report(LOSSES, text)
        if webhook and not (self._contents.incidents or self._is_damaged):
            self._contents = replace(self._contents, incidents=already_told(state))

    def queue(self, folded: tuple[Event, ...], state: State) -> bool:
        self._state, hook = state, self._webhook
        if hook:
            self._pager.flaps.note(folded, state)
        with self._lock:
            before = after = self._contents
            if erased := {event.user for event in folded if type(event) is UserErased}:
                after = Contents(
                    [each for each in after.waiting if each.user not in erased],
                    [each for each in after.incidents if each.user not in erased],
                )
            if may_page(folded):
                after = (
                    self._pager.page(after, state, hook) if hook else Contents(after.waiting, [])
                )
            self._contents = after
        if after.waiting != before.waiting:
            self.on_message()
        # A damaged file cannot say whose messages it holds, so it is replaced.
        return bool(erased) or self._is_damaged or (after is not before and after != before)

    def next(self, resting: Container[str]) -> Message | None:
        with self._lock:
            return self._pager.choose(self._contents.waiting, resting)

    def stands(self, message: Message) -> bool:
        return stands(message, self._state, self._contents.incidents)

    def done(self, message: Message, *, delivered: bool) -> None:
        with self._lock:
            if message in (waiting := self._contents.waiting):
                others = [each for each in waiting if each is not message]
                self._contents = replace(self._contents, waiting=others)
                if not delivered:
                    self._pager.lose(1)
        self.handle_soon()

    def gather(self) -> None:
        """No pause, so that a message is on disk before the state that says it was escalated."""

    def write(self) -> None:
        if self._folder:
            write_file(self._folder, self._contents)
            self._is_damaged = False

    def unwritten(self) -> int:
        is_kept = self._folder and not super().unwritten()
        return 0 if is_kept else len(self._contents.waiting)

    def finish(self) -> None:
        with self._lock:
            if self._contents.waiting and not self._folder:
                self._pager.lose(len(self._contents.waiting))
