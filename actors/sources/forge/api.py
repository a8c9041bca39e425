"""GitHub's API: conditional GETs, paging and rate limits, and where a request may go."""

import os
import re
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode, urljoin, urlsplit

import orjson

from ambient_awareness.actors.runtime.back_off import back_off
from ambient_awareness.actors.runtime.http import Answer, Client
from ambient_awareness.config.tables import Forge
from ambient_awareness.events.base import InvalidEvent, Record

R = TypeVar("R", bound=Record)

PER_PAGE = 100
MAX_PAGES = 5
_MAX_REPLY = 16 << 20
_MAX_LOG = 8 << 20
_MAX_CACHED = 64
_MAX_REDIRECTS = 3
_LONGEST_WAIT = 3660.0  # A limit's window is an hour.
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_NEXT = re.compile(r'<([^<>]*)>\s*;\s*rel="?next\b')
_LOG_HOSTS = re.compile(
    r"https://[a-z\d.-]+\.(?:actions\.githubusercontent\.com|blob\.core\.windows\.net)/", re.ASCII
)


class ForgeError(Exception):
    """The message is in our own words, never the server's."""


class Refused(ForgeError):
    """It is not there, or the token may not read it. GitHub does not always tell which."""


class RateLimited(ForgeError):
    def __init__(self) -> None:
        super().__init__("GitHub's rate limit is reached")


class Quota:
    """What all workspaces share: one request at a time, and none before `until`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.until = 0.0
        self._refusals = 0

    def note(self, answer: Answer, now: float) -> bool:
        """Whether the answer was a refusal for too many requests."""
        status, _, headers, body = answer
        waits = []
        if (seconds := headers.get("retry-after", "")).isdecimal():
            waits.append(float(seconds))
        if headers.get("x-ratelimit-remaining") == "0":
            reset = headers.get("x-ratelimit-reset", "")
            # A reset that seems past means that the two clocks differ.
            waits.append(float(reset) - now if reset.isdecimal() and float(reset) > now else 60)
        is_refusal = status == 429 or (status == 403 and (bool(waits) or b"rate limit" in body))
        if is_refusal and not waits:
            waits.append(back_off(self._refusals + 1, 60, _LONGEST_WAIT))
        self._refusals += is_refusal
        if waits:
            self.until = now + min(max(waits), _LONGEST_WAIT)
        return is_refusal

    def all_answered(self, now: float) -> None:
        if now >= self.until:  # Or the details of a failed check were refused.
            self._refusals = 0


class _Page(NamedTuple):
    etag: str | None
    items: list[Any]
    next: str | None


class Api:
    """For one source's thread. Of a reply it keeps only its shape's fields."""

    def __init__(self, forge: Forge, quota: Quota, now: Callable[[], float]) -> None:
        self._forge, self._quota, self._now = forge, quota, now
        self._graphql_quota = Quota()  # GitHub limits the two APIs apart.
        self._graphql_url = forge.url.removesuffix("/v3") + "/graphql"
        self.has_token = bool(os.environ.get(forge.token_env or "", "").strip())
        self._cache: dict[str, _Page] = {}
        self._moved: dict[str, str] = {}
        self._client = Client(forge.token_env, keep=_MAX_REPLY)
        self._keyless = Client(keep=_MAX_LOG)
        self._was_answered = False

    def abort(self) -> None:
        """Any thread."""
        self._client.abort()
        self._keyless.abort()

    def one(self, path: str, shape: type[R]) -> R:
        found: R = self._page(self._forge.url + path, shape, lambda body: [body]).items[0]
        return found

    def first(self, path: str, shape: type[R]) -> list[R]:
        """The items of the first page."""
        url = f"{self._forge.url}{path}?per_page={PER_PAGE}"
        return self._page(url, shape, lambda body: body).items

    def many(
        self, path: str, shape: type[R], key: str | None = None, **query: str
    ) -> tuple[list[R], bool]:
        """The items of the first pages, each under `key` if given, and whether those are all."""
        url = f"{self._forge.url}{path}?{urlencode({**query, 'per_page': PER_PAGE})}"
        items: list[R] = []
        for _ in range(MAX_PAGES):
            page = self._page(url, shape, lambda body: body[key] if key else body)
            items += page.items
            if page.next is None or not self._is_ours(page.next):
                break
            url = page.next
        return items, page.next is None

    def some(self, path: str, shape: type[R], key: str, **query: str) -> tuple[list[R], str | None]:
        """As `many`, for a list that the token may be refused. With it comes why it is not all."""
        what = key.replace("_", " ")
        try:
            items, is_all = self.many(path, shape, key, **query)
        except Refused:
            return [], f"{'the token may not' if self.has_token else 'no token to'} read {what}"
        return items, None if is_all else f"too many {what}"

    def query(self, text: str, **variables: object) -> Any:
        """The `data` of a GraphQL query, which needs a token."""
        asked = orjson.dumps({"query": text, "variables": variables})
        return orjson.loads(self._ask(self._graphql_url, None, asked).body)["data"]

    def log(self, path: str) -> str:
        """The start of a log. Its link is signed, so it is followed without the token, and once."""
        answer = self._ask(url := self._forge.url + path, None)
        if answer.status == 301:  # The repository has moved.
            answer = self._ask(url := _joined(url, answer.headers.get("location", "")), None)
        if answer.status != 200 and self.may_hold_logs(
            link := _joined(url, answer.headers.get("location", ""))
        ):
            answer = self._keyless.request(link, self._forge.timeout)
        return answer.body[:_MAX_LOG].decode(errors="replace") if answer.status == 200 else ""

    def may_hold_logs(self, url: str) -> bool:
        return self._is_ours(url) or bool(_LOG_HOSTS.match(url))

    def _page(self, url: str, shape: type[Record], items_of: Callable[[Any], Any]) -> _Page:
        known = self._cache.get(url)
        # An ETag covers only the body, and a full last page may have gained a page after it.
        if known and known.next is None and len(known.items) >= PER_PAGE:
            known = None
        status, _, headers, body = self._follow(url, known and known.etag)
        if status == 304 and known:
            page = known
        else:
            link = _NEXT.search(headers.get("link", ""))
            items = _parsed(body, shape, items_of)
            page = _Page(headers.get("etag"), items, link and _joined(url, link[1]))
        self._cache.pop(url, None)
        self._cache[url] = page
        if len(self._cache) > _MAX_CACHED:
            self._moved.pop(oldest := next(iter(self._cache)), None)
            del self._cache[oldest]
        return page

    def _follow(self, first: str, etag: str | None) -> Answer:
        url, is_permanent = self._moved.pop(first, first), True
        for _ in range(_MAX_REDIRECTS + 1):
            answer = self._ask(url, etag)
            if answer.status in (200, 304):
                if is_permanent and url != first:
                    self._moved[first] = url
                return answer
            url = _joined(url, answer.headers.get("location", ""))
            is_permanent &= answer.status in (301, 308)
        raise ForgeError("too many redirects")

    def _ask(self, url: str, etag: str | None, body: bytes | None = None) -> Answer:
        """Every request passes here. Raises unless the answer is a success or a redirect."""
        if not self._is_ours(url):
            raise ForgeError("a redirect to another host was not followed")
        quota = self._graphql_quota if body else self._quota
        headers = _HEADERS | ({"If-None-Match": etag} if etag else {})
        with self._quota.lock:
            if 0 < quota.until - self._now() <= _LONGEST_WAIT:
                raise RateLimited
            answer = self._client.request(url, self._forge.timeout, body, headers)
            status = answer.status
            is_first_failure = self._was_answered and not 0 < status < 500
            self._was_answered = 0 < status < 500
            if quota.note(answer, self._now()):
                raise RateLimited
        if status in (200, 301, 302, 303, 304, 307, 308):
            return answer
        if status == 401:
            raise ForgeError(f"no valid token ({answer.detail})")
        if status in (403, 404):
            raise Refused(f"no such repository, or no token that may read it (HTTP {status})")
        if is_first_failure:  # It would stand until the next round, so it is confirmed.
            return self._ask(url, etag, body)
        raise ForgeError(answer.detail)

    def _is_ours(self, url: str) -> bool:
        try:
            return _origin(url) == _origin(self._forge.url)
        except ValueError:
            return False


def _origin(url: str) -> tuple[object, ...]:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return parts.scheme, parts.username, parts.hostname, port


def _joined(url: str, reference: str) -> str:
    try:
        return urljoin(url, reference)
    except ValueError:
        return ""


def _parsed(body: bytes, shape: type[Record], items_of: Callable[[Any], Any]) -> list[Record]:
    try:
        items = items_of(orjson.loads(body))
        if isinstance(items, list) and all(isinstance(each, dict) for each in items):
            return [shape.from_fields(each) for each in items]
    except InvalidEvent as error:
        raise ForgeError(f"an unexpected reply: {error}") from None
    except (ValueError, LookupError, TypeError):
        pass
    raise ForgeError("not a reply of GitHub's API; Enterprise's url ends in /api/v3")
