import dataclasses
import traceback
from datetime import UTC, date, datetime

import pytest
from pydantic import model_validator

from ambient_awareness import InvalidEvent, events
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.fields import Name


class HTTPProbeDone(events.Event):
    code: int
    tags: tuple[str, ...] = ()


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"kind": "system_load", "cpu": True, "ram": 1}, "cpu"),
        ({"kind": "system_load", "cpu": "34", "ram": 1}, "cpu"),
        ({"kind": "system_load", "cpu": 1, "ram": float("nan")}, "ram"),
        ({"kind": "system_load", "cpu": 1, "ram": 1, "disks": {"/": 101}}, "disks"),
        ({"kind": "system_load", "cpu": 1}, "ram"),
        ({"kind": "scheduler", "iteration": 2**64, "active": 1}, "iteration"),
        ({"kind": "goal", "name": " "}, "name"),
        ({"kind": "goal", "name": None}, "name"),
        ({"kind": "goal", "name": "x", "status": "late"}, "status"),
        ({"kind": "goal", "name": "x", "at": "2026-01-01T10:00"}, "at"),
        ({"kind": "backend_health", "name": "x", "ok": "false"}, "ok"),
        ({"kind": "heartbeat", "timezone": "../../etc/passwd"}, "timezone"),
        ({"kind": "heartbeat", "lat": 1.5}, "lon"),
        ({"kind": "local_time", "local_time": "teatime"}, "local_time"),
        ({"name": "x"}, "kind"),
        ({"kind": "http_probe_done", "code": True}, "code"),
    ],
)
def test_a_bad_field_is_named(fields, named):
    with pytest.raises(InvalidEvent, match=f"'{named}"):
        events.decode(fields, [HTTPProbeDone])


def test_harmless_spellings_are_taken():
    given = {"kind": "GOAL", "name": "x", "status": "At_Risk", "progress": None}
    assert events.decode(given) == events.Goal(name="x", status="at_risk")
    assert events.decode('{"kind": "baseline", "cycle": 3.0}').cycle == 3
    assert events.decode({"kind": "note", "text": "x", "priority": None}).priority == "normal"


def test_a_time_is_a_number_a_datetime_or_iso():
    moment = datetime(2026, 3, 5, 13, tzinfo=UTC)
    times = [moment, moment.timestamp(), "2026-03-05 14:00+01:00", "2026-03-05t13:00z"]
    assert {events.Tick(at=each).at for each in times} == {moment.timestamp()}


def test_events_are_frozen_all_the_way_down():
    load = events.SystemLoad(cpu=1, ram=2, disks={"/": 3})
    with pytest.raises(dataclasses.FrozenInstanceError):
        load.cpu = 5
    with pytest.raises(TypeError):
        load.disks["/"] = 5
    assert hash(load) == hash(events.decode(events.encode(load)))


def test_a_hosts_class_gets_a_kind_and_the_codec():
    event = HTTPProbeDone(code=200, tags=["a"])
    assert events.encode(event) == b'{"kind":"http_probe_done","code":200,"tags":["a"]}'
    assert events.decode(events.encode(event), [HTTPProbeDone]) == event


def test_a_class_with_its_own_dataclass_decorator_is_validated_on_entry():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Counted(events.Event):
        count: int

    assert Entry().admit(Counted(count=1), 5.0).at == 5
    with pytest.raises(InvalidEvent, match="count"):
        Entry().admit(Counted(count="many"), 5.0)


def test_an_error_never_repeats_coordinates():
    given = {"lat": 135.8989, "lon": 14.5146}
    with pytest.raises(InvalidEvent) as caught:
        events.Heartbeat(**given)
    assert caught.value.__context__ is None
    assert "8989" not in "".join(traceback.format_exception(caught.value))


def test_a_hosts_event_may_mix_our_types_with_any_that_pydantic_knows():
    class Delivery(events.Event):
        parcel: Name
        due: date

    assert Delivery(parcel="a", due="2026-03-05").due == date(2026, 3, 5)
    with pytest.raises(InvalidEvent, match="'parcel' must not be empty"):
        Delivery(parcel=" ", due="2026-03-05")


def test_a_hosts_event_with_a_validator_of_pydantics_still_takes_no_text_as_a_number():
    class Weighed(events.Event):
        grams: int

        @model_validator(mode="after")
        def check(self):
            return self

    with pytest.raises(InvalidEvent, match="'grams' must be a valid integer"):
        Weighed(grams="34")
