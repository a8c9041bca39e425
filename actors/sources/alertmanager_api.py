"""Reading Alertmanager's API, version 2."""

from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode, urlsplit

from pydantic import Field, TypeAdapter

from ambient_awareness.actors.runtime.http import Client
from ambient_awareness.actors.sources.alertmanager_alerts import PrometheusAlert, Reply
from ambient_awareness.config.tables import Alertmanager
from ambient_awareness.events.fields import Timestamp

T = TypeVar("T")
_LONGEST_REPLY = 32 * 2**20


class Muting(Reply):
    silences: list[str] | None = Field(default=None, alias="silencedBy")
    inhibitors: list[str] | None = Field(default=None, alias="inhibitedBy")
    state: str


class ListedAlert(PrometheusAlert):
    status: Muting


class Silence(Reply):
    id: str
    ends: Timestamp = Field(alias="endsAt")


class Status(Reply):
    started: Timestamp = Field(alias="uptime")


class Run(NamedTuple):
    """Both by Alertmanager's own clock."""

    started: float
    age: float


class Api:
    def __init__(self, table: Alertmanager) -> None:
        self._table = table
        self.client = Client(table.token_env, keep=_LONGEST_REPLY)

    def alerts(self) -> list[ListedAlert]:
        query = {"receiver": self._table.receiver} if self._table.receiver else {}
        return self._get("alerts", list[ListedAlert], **query)[0]

    def silence_ends(self) -> dict[str, float]:
        return {each.id: each.ends for each in self._get("silences", list[Silence])[0]}

    def run(self) -> Run:
        status, date = self._get("status", Status)
        with suppress(ValueError):
            return Run(status.started, parsedate_to_datetime(date).timestamp() - status.started)
        return Run(status.started, 0)

    def _get(self, name: str, kind: type[T], **query: str) -> tuple[T, str]:
        base = urlsplit(self._table.url)
        url = base._replace(path=f"{base.path.rstrip('/')}/api/v2/{name}", query=urlencode(query))
        answer = self.client.request(url.geturl(), self._table.timeout)
        if answer.status != 200:
            raise OSError(f"{answer.detail} for /api/v2/{name}")
        if len(answer.body) >= _LONGEST_REPLY:
            raise OSError(f"/api/v2/{name} is over 32 MiB")
        try:
            return TypeAdapter(kind).validate_json(answer.body), answer.headers.get("date", "")
        except ValueError:
            raise OSError(f"/api/v2/{name} did not answer as Alertmanager does") from None
