"""The config's tables that name things outside. They stay in `Config`, and out of the state."""

import re
from dataclasses import field
from typing import Annotated, Literal
from urllib.parse import urlsplit

from ambient_awareness.events.base import Table
from ambient_awareness.events.constraints import After, Before, Limit
from ambient_awareness.events.fields import Name


def _url(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\x00-\x20\x7f]", url):
        raise ValueError("must be an http:// or https:// URL")
    return url


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("must be the name of an environment variable, not its value")
    return name


def _table(value: object) -> object:
    return {"url": value} if isinstance(value, str) else value


Url = Annotated[str, After(_url)]
Variable = Annotated[str, After(_variable)]
Timeout = Annotated[float, Limit(gt=0, le=25)]  # After 30 s, a poll counts as hung.


class Backend(Table):
    url: Url = field(repr=False)
    kind: Literal["vllm", "ollama", "llama.cpp", "openai", "url"] = "url"
    timeout: Timeout = 5.0
    api_key_env: Variable | None = field(default=None, repr=False)


class Webhook(Table):
    url: Url = field(repr=False)
    timeout: Timeout = 10.0
    token_env: Variable | None = field(default=None, repr=False)


class Watch(Table):
    """With neither key, the table's own name is the process's."""

    name: Name | None = None
    pid_file: Annotated[str, Limit(min_length=1)] | None = None

    def __post_init__(self) -> None:
        if self.name and self.pid_file:
            raise ValueError("takes name or pid_file, not both")


class Place(Table):
    """`radius` is in metres. With a `user`, it names nobody else's position."""

    lat: Annotated[float, Limit(ge=-90, le=90)] = field(repr=False)
    lon: Annotated[float, Limit(ge=-180, le=180)] = field(repr=False)
    radius: Annotated[float, Limit(gt=0, le=100_000)] = 150.0
    user: Name | None = None


class WeatherService(Table):
    url: Url = field(repr=False)
    timeout: Annotated[float, Limit(gt=0, le=7)] = 5.0  # A poll asks up to four times.


def _api_root(url: str) -> str:
    parts = urlsplit(url)
    if parts.username is not None or "?" in url or "#" in url:
        raise ValueError("must have no login or query; name the token's variable in token_env")
    if parts.hostname in ("github.com", "www.github.com"):
        raise ValueError("must be the address of the API, which is https://api.github.com")
    return url.rstrip("/")


class Forge(Table):
    """GitHub's REST API. `hosts` are other names for its host in remotes, such as SSH aliases."""

    url: Annotated[Url, After(_api_root)] = field(default="https://api.github.com", repr=False)
    token_env: Variable | None = field(default=None, repr=False)
    hosts: tuple[Name, ...] = ()
    interval: Annotated[float, Limit(ge=1, le=86_400)] | None = None
    timeout: Timeout = 10.0


ForgeOrUrl = Annotated[Forge, Before(_table)]
WeatherOrUrl = Annotated[WeatherService, Before(_table)]
BackendOrUrl = Annotated[Backend, Before(_table)]
WebhookOrUrl = Annotated[Webhook, Before(_table)]


def _nats_url(url: str) -> str:
    try:
        usable = (
            re.fullmatch(r"(nats|tls)://\S+", url)
            and urlsplit(url).hostname
            and urlsplit(url).port != 0
        )
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("must be a nats:// or tls:// URL")
    return url


class Nats(Table):
    url: Annotated[str, After(_nats_url)] = field(repr=False)
    role: Literal["aggregator", "agent"] = "aggregator"
    host: Name | None = None
    fleet: Annotated[str, Limit(pattern=r"^[A-Za-z0-9_-]+$")] = "ambient"
    user: str | None = None
    password_env: Variable | None = None
    token_env: Variable | None = None
    credentials: str | None = None
    ca: str | None = None
    cert: str | None = None
    key: str | None = None


NatsOrUrl = Annotated[Nats, Before(_table)]
