"""A calendar's bytes, from a file or a URL. Each `read` gives `None` if they are as before."""

import os
import re
import time
from urllib.parse import urljoin

from ambient_awareness.actors.runtime.http import Answer, Client
from ambient_awareness.actors.sources.calendars.blocks import MAX_BYTES, TOO_LARGE, Unreadable
from ambient_awareness.actors.sources.worktree.safe_open import open_regular
from ambient_awareness.config.tables import Calendar

_TIMEOUT = 15.0
_MAX_REDIRECTS = 5
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class File:
    every = 0.0

    def __init__(self, path: str) -> None:
        self._path = os.fsencode(os.path.abspath(os.path.expanduser(path)))
        self._stamp: tuple[int, ...] = ()

    def read(self, *, afresh: bool) -> bytes | None:
        try:
            with open_regular(self._path) as file:
                stat = os.fstat(file.fileno())
                if stat.st_size > MAX_BYTES:
                    raise Unreadable(TOO_LARGE)
                stamp = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
                data = file.read(stat.st_size) if afresh or stamp != self._stamp else None
        except OSError as error:
            self._stamp = ()
            raise Unreadable((error.strerror or "cannot be opened").lower()) from None
        self._stamp = stamp
        return data

    def abort(self) -> None:
        """A file is read at once."""


class Feed:
    every = 300.0

    def __init__(self, table: Calendar) -> None:
        self._table, self._client = table, Client(keep=MAX_BYTES + 1)
        self._conditions: dict[str, str] = {}

    def read(self, *, afresh: bool) -> bytes | None:
        conditions, self._conditions = {} if afresh else self._conditions, {}
        answer = self._get({"Accept-Encoding": "gzip", **conditions})
        if answer.status == 304 and conditions:
            self._conditions = conditions
            return None
        if answer.status != 200:
            raise Unreadable(answer.detail)
        if len(answer.body) > MAX_BYTES:
            raise Unreadable(TOO_LARGE)
        given = answer.headers
        self._conditions = {ours: given[its] for its, ours in _CONDITIONS.items() if its in given}
        return answer.body

    def _get(self, headers: dict[str, str]) -> Answer:
        url = self._table.url or os.environ.get(self._table.url_env or "", "").strip()
        if not url:
            raise Unreadable("the variable that url_env names is not set")
        deadline = time.monotonic() + _TIMEOUT
        url = re.sub(r"(?i)^webcals?:", "https:", url)
        allowed = "https://" if url.lower().startswith("https:") else ("http://", "https://")
        for _ in range(_MAX_REDIRECTS + 1):
            if not url.lower().startswith(allowed):
                raise Unreadable("leads to an address that is not https://")
            answer = self._client.request(url, deadline - time.monotonic(), headers=headers)
            if answer.status not in (301, 302, 303, 307, 308):
                return answer
            try:
                url = urljoin(url, answer.headers.get("Location", ""))
            except ValueError:
                url = ""
        raise Unreadable("too many redirects")

    def abort(self) -> None:
        """Any thread."""
        self._client.abort()
