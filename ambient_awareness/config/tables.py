"""The config's tables that name things outside. They stay in `Config`, and out of the state."""

import re
from contextlib import suppress
from dataclasses import field
from hashlib import sha256
from typing import Annotated, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from ambient_awareness.events.base import Table
from ambient_awareness.events.fields import Name


def _url_with(*schemes: str) -> AfterValidator:
    """pydantic's URL types would rewrite it, and pass what a client then reads in another way."""

    def check(url: str) -> str:
        with suppress(ValueError):
            parts = urlsplit(url)
            is_whole = parts.scheme in schemes and parts.hostname and parts.port != 0
            if is_whole and not re.search(r"[\x00-\x20\x7f]", url):
                return parts.scheme + url[len(parts.scheme) :]
        raise ValueError(f"must be a URL that starts with {':// or '.join(schemes)}://")

    return AfterValidator(check)


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("must be the name of an environment variable, not its value")
    return name


T = TypeVar("T")
# A table's short form is its `url` alone.
OrUrl = Annotated[T, BeforeValidator(lambda v: {"url": v} if isinstance(v, str) else v)]
Url = Annotated[str, _url_with("http", "https")]
Variable = Annotated[str, AfterValidator(_variable)]
Timeout = Annotated[float, Field(gt=0, le=25)]  # After 30 s, a poll counts as hung.


class Backend(Table):
    url: Url = field(repr=False)
    kind: Literal["vllm", "ollama", "llama.cpp", "openai", "url"] = "url"
    timeout: Timeout = 5.0
    api_key_env: Variable | None = field(default=None, repr=False)


class Webhook(Table):
    url: Url = field(repr=False)
    repeat: Annotated[float, Field(ge=60, le=1e9)] = 1800.0  # Seconds between reminders.
    timeout: Timeout = 10.0
    token_env: Variable | None = field(default=None, repr=False)


class Watch(Table):
    """With neither key, the table's own name is the process's."""

    name: Name | None = None
    pid_file: Annotated[str, Field(min_length=1)] | None = None

    def __post_init__(self) -> None:
        if self.name and self.pid_file:
            raise ValueError("takes name or pid_file, not both")


class Place(Table):
    """`radius` is in metres. With a `user`, it names nobody else's position."""

    lat: Annotated[float, Field(ge=-90, le=90)] = field(repr=False)
    lon: Annotated[float, Field(ge=-180, le=180)] = field(repr=False)
    radius: Annotated[float, Field(gt=0, le=100_000)] = 150.0
    user: Name | None = None


class WeatherService(Table):
    url: Url = field(repr=False)
    timeout: Annotated[float, Field(gt=0, le=7)] = 5.0  # A poll asks up to four times.


class Calendar(Table):
    """`url_env` names a variable that holds the URL. With no `user`, it is everyone's."""

    path: Annotated[str, Field(pattern=r"^[^\x00]+$")] | None = field(default=None, repr=False)
    url: Annotated[str, _url_with("https", "http", "webcal", "webcals")] | None = field(
        default=None, repr=False
    )
    url_env: Variable | None = field(default=None, repr=False)
    user: Name | None = None

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.path, self.url, self.url_env)) != 1:
            raise ValueError("takes one of path, url and url_env")

    @property
    def id(self) -> str:
        """By whose it is and where it is read from, so that it outlasts a new name or password."""
        url = self.url and re.sub(r"^(\w+://[^/:]*):[^/]*@", r"\1@", self.url)
        return sha256(ascii((self.user, self.path, url, self.url_env)).encode()).hexdigest()[:12]


def _api_root(url: str) -> str:
    parts = urlsplit(url)
    if parts.username is not None or "?" in url or "#" in url:
        raise ValueError("must have no login or query; name the token's variable in token_env")
    if parts.hostname in ("github.com", "www.github.com"):
        raise ValueError("must be the address of the API, which is https://api.github.com")
    return url.rstrip("/")


class Forge(Table):
    """GitHub's REST API. `hosts` are other names for its host in remotes, such as SSH aliases."""

    url: Annotated[Url, AfterValidator(_api_root)] = field(
        default="https://api.github.com", repr=False
    )
    token_env: Variable | None = field(default=None, repr=False)
    hosts: tuple[Name, ...] = ()
    interval: Annotated[float, Field(ge=1, le=86_400)] | None = None
    timeout: Timeout = 10.0


Paths = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class Log(Table):
    """Its short form is its `paths` alone. With `within`, only `*.log` files in that folder."""

    paths: Paths
    within: str | None = None

    def __post_init__(self) -> None:
        if not self.paths or any("\0" in each for each in self.paths):
            raise ValueError("must name a file, or a pattern such as /var/log/shop/*.log")


OrPaths = Annotated[T, BeforeValidator(lambda v: {"paths": v} if isinstance(v, str | list) else v)]


class Containers(Table):
    host: str | None = field(default=None, repr=False)
    project: Name | None = None


class Kubernetes(Table):
    namespaces: Annotated[tuple[Name, ...], Field(min_length=1)]
    kubeconfig: str | None = None
    context: Name | None = None


class Alertmanager(Table):
    url: Url = field(repr=False)
    receiver: str | None = None  # A regular expression. Only alerts routed to a match are read.
    timeout: Annotated[float, Field(gt=0, le=9)] = 9.0  # A poll is up to three requests.
    token_env: Variable | None = field(default=None, repr=False)


class Changes(Table):
    files: Paths = ()


class Nats(Table):
    url: Annotated[str, _url_with("nats", "tls")] = field(repr=False)
    role: Literal["aggregator", "agent"] = "aggregator"
    host: Name | None = None
    fleet: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")] = "ambient"
    user: str | None = None
    password_env: Variable | None = None
    token_env: Variable | None = None
    credentials: str | None = None
    ca: str | None = None
    cert: str | None = None
    key: str | None = None
