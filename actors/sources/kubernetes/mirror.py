"""A copy of what matters in a cluster, which one thread keeps up to date."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ambient_awareness.actors.sources.kubernetes.api import (
    CUT,
    THREAD,
    Api,
    ClusterError,
    Json,
    explained,
)
from ambient_awareness.actors.sources.kubernetes.digests import Digest, Kind, digest
from ambient_awareness.config.tables import Kubernetes

PACE_S = 1.0  # Between two wakes.
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 15.0
LOGS_WAIT_S = 2.0
_RETRIES = 2  # Proxies cut connections now and then.


@dataclass
class Feed:
    """The objects of one kind in one namespace, or in all of them (`*`)."""

    namespace: str
    kind: Kind
    objects: dict[str, Digest] = field(default_factory=dict)  # By uid.
    version: str | None = None
    is_read: bool = False  # On this connection, if only to be forbidden.
    is_forbidden: bool = False
    odd: set[str] = field(default_factory=set)  # The uids of those that were not understood.

    @property
    def path(self) -> str:
        scope = "" if self.namespace == "*" else f"/namespaces/{self.namespace}"
        return f"{self.kind.root}{scope}/{self.kind.plural}"

    def digest(self, raw: Json) -> Digest | None:
        """Of an object that is not understood, what was last known still stands."""
        self.odd.discard(uid := raw["metadata"]["uid"])
        try:
            return digest(self.kind, raw)
        except (LookupError, TypeError, ValueError, AttributeError):
            self.odd.add(uid)
            return self.objects.get(uid)


class Mirror:
    """Its public methods are for other threads. `edits` has each digest before and after."""

    def __init__(self, table: Kubernetes, kinds: Sequence[Kind], wake: Callable[[], None]) -> None:
        namespaces = ["*"] if "*" in table.namespaces else dict.fromkeys(table.namespaces)
        self._feeds = [Feed(namespace, kind) for namespace in namespaces for kind in kinds]
        self._table, self._wake = table, wake
        self.edits = deque[tuple[Digest, Digest | None]](maxlen=200)
        self._error: BaseException | None = None
        self._has_outcome, self._has_news = threading.Event(), asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._keep_up())
        self._thread = threading.Thread(target=self._run, name=THREAD, daemon=True)
        self._thread.start()

    def read(self) -> list[Feed]:
        """Copies, once all is listed. It raises while the server is away, or forbids all."""
        self._has_outcome.wait()
        if error := self._error:
            raise error.with_traceback(None)
        if all(each.is_forbidden for each in self._feeds):
            places = ", ".join(dict.fromkeys(each.namespace for each in self._feeds))
            raise ClusterError(f"may not read anything in {places}")
        return [
            Feed(each.namespace, each.kind, is_forbidden=True)
            if each.is_forbidden
            else Feed(each.namespace, each.kind, each.objects.copy(), odd=each.odd.copy())
            for each in self._feeds
        ]

    def fetch(self, paths: Mapping[str, Mapping[str, str]]) -> list[bytes | BaseException]:
        """Side by side, each with its parameters."""

        async def fetch() -> list[bytes | BaseException]:
            calls = (self._api.get(path, **params) for path, params in paths.items())
            limited = (asyncio.wait_for(each, LOGS_WAIT_S) for each in calls)
            return await asyncio.gather(*limited, return_exceptions=True)

        return asyncio.run_coroutine_threadsafe(fetch(), self._loop).result(5 * LOGS_WAIT_S)

    def stop(self, wait: float = 0) -> None:
        with suppress(RuntimeError):  # It has ended.
            self._loop.call_soon_threadsafe(lambda: self._task.cancelling() or self._task.cancel())
        self._thread.join(wait)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop), suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)
        self._conclude(ClusterError("stopped"))

    def _conclude(self, error: BaseException | None) -> None:
        self._error = error
        self._has_outcome.set()

    async def _keep_up(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._stay_connected())
            while await self._has_news.wait():
                await asyncio.sleep(PACE_S / 20)  # One act changes several objects.
                self._has_news.clear()
                self._wake()
                await asyncio.sleep(PACE_S)

    async def _stay_connected(self) -> None:
        """Each connection reads the kubeconfig anew, and lists everything."""
        pause = FIRST_PAUSE_S
        while True:
            try:
                self._api, self._listing = Api(self._table), asyncio.Semaphore(4)
                async with self._api.http, asyncio.TaskGroup() as tasks:
                    await self._api.get("/api")  # Alone, so that a plug-in signs in only once.
                    for feed in self._feeds:
                        feed.version, feed.is_read = None, False
                        tasks.create_task(self._follow(feed))
            except Exception as error:
                if self._task.cancelling():
                    return
                pause = min(2 * pause, LONGEST_PAUSE_S) if self._error else FIRST_PAUSE_S
                if not self._error:
                    self._has_news.set()
                self._conclude(explained(error))
            await asyncio.sleep(pause)

    async def _follow(self, feed: Feed) -> None:
        pause, failures = FIRST_PAUSE_S, 0

        def take(event: Json | None) -> None:
            nonlocal pause, failures
            if event is None:
                pause, failures = FIRST_PAUSE_S, 0
                self._mark_read(feed, is_forbidden=False)
                return
            metadata = event["object"]["metadata"]
            feed.version = metadata["resourceVersion"]
            if event["type"] == "DELETED":
                feed.odd.discard(metadata["uid"])
                self._put(feed, metadata["uid"], None)
            elif event["type"] != "BOOKMARK":
                self._put(feed, metadata["uid"], feed.digest(event["object"]))

        while True:
            began = self._loop.time()
            try:
                feed.version = feed.version or await self._list(feed)
                if not feed.kind.is_watched:
                    return take(None)
                await self._api.watch(feed.path, feed.kind.selector, feed.version, take)
            except (ClusterError, *CUT) as error:
                if code := getattr(error, "code", None):  # Such as 410, for an expired version.
                    feed.version = None
                if code == 403:
                    pause = min(2 * pause, LONGEST_PAUSE_S)
                    self._mark_read(feed, is_forbidden=True)
                elif (failures := failures + 1) > _RETRIES:
                    raise
            await asyncio.sleep(began + pause - self._loop.time())

    async def _list(self, feed: Feed) -> str:
        found: dict[str, Digest | None] = {}
        async with self._listing:
            async for page in self._api.pages(feed.path, feed.kind.selector):
                items = page["items"] or ()
                found |= {each["metadata"]["uid"]: feed.digest(each) for each in items}
        feed.odd &= found.keys()
        for uid in found.keys() | feed.objects.keys():
            self._put(feed, uid, found.get(uid))
        return str(page["metadata"]["resourceVersion"])

    def _put(self, feed: Feed, uid: str, new: Digest | None) -> None:
        if (old := feed.objects.get(uid)) == new:
            return
        if new:
            feed.objects[uid] = new
        else:
            del feed.objects[uid]
        if old and old.settings and old.settings != (new and new.settings):
            self.edits.append((old, new))
        if not self._error:
            self._has_news.set()

    def _mark_read(self, feed: Feed, *, is_forbidden: bool) -> None:
        if (feed.is_read, feed.is_forbidden) != (True, is_forbidden):
            feed.is_read, feed.is_forbidden = True, is_forbidden
            if all(each.is_read for each in self._feeds):
                self._conclude(None)
                self._has_news.set()
