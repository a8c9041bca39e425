import dataclasses
import logging
from collections import OrderedDict
from typing import Any, NamedTuple

import pytest
from pydantic import BaseModel

from ambient_awareness import Awareness, events
from ambient_awareness.actors.runtime.faults import Faults
from ambient_awareness.actors.sources.tests.names import MAX_LENGTH, bounded
from ambient_awareness.events.entry import Entry
from ambient_awareness.events.log import describe

WORD = "mar" + "malade"
TOKEN = "ghp_" + "Zx9" * 12


class Called(events.Event):
    given: Any = None
    password: str | None = None
    token: str | None = None


class Model(BaseModel):
    password: str


@dataclasses.dataclass(frozen=True, slots=True)
class Slotted:
    api_key: str


class Login(NamedTuple):
    user: str
    db_pass: str


def admitted(**fields):
    return Entry([Called]).admit(Called(**fields), 1.0)


@pytest.mark.parametrize(
    "shape",
    [
        lambda x: {"db": {"DB_PASS": x}},
        lambda x: {"authorization": [x]},
        lambda x: [{"name": "DB_PASSWORD", "value": x}],
        lambda x: [("X-Api-Key", x)],
        lambda x: ["deploy", "--token", x, "--wait"],
        lambda x: ("docker", "login", "-u", "ci", "-p", x),
        lambda x: OrderedDict(password=x),
        lambda x: f"password={x}".encode(),
        lambda x: Model(password=x),
        Slotted,
        lambda x: Login("ci", x),
    ],
)
def test_a_credential_in_a_hosts_structure_is_masked(shape):
    given = shape(WORD)
    assert admitted(given=given).given == shape("***")
    assert given == shape(WORD)


def test_a_field_named_for_a_credential_is_masked_unless_it_reads_as_data():
    assert admitted(password=WORD, token="ETH") == Called(password="***", token="ETH", at=1.0)
    assert admitted(token="Zx9" * 5).token == "***"


@pytest.mark.parametrize(
    "given",
    [{"pad_token": "eos"}, {"key": "a1b2" * 8}, {"PWD": "/srv/shop"}, ["ssh", "-p", "2222", "db"]],
)
def test_other_data_stays(given):
    assert admitted(given=given).given == given


def test_no_credential_reaches_the_briefing_store_or_recording(tmp_path):
    texts = [f"api_key: {WORD}", f"\x1b[1m--token\x1b[0m {WORD}", f"DB_PASS={WORD}"]
    with Awareness(store=tmp_path / "s", record=tmp_path / "r", config={"sources": []}) as aware:
        for text in texts:
            aware.emit({"kind": "note", "text": text})
        aware.emit({"kind": "fact", "name": "SMTP_PASS", "text": WORD})
        aware.flush()
        with aware.turn(texts[0], facts={"Job": {"env": [{"pwd": [WORD]}]}}) as turn:
            turn.reply(texts[2])
            shown = turn.context
    assert shown.count("***") == 5
    kept = b"".join(each.read_bytes() for each in tmp_path.rglob("*") if each.is_file())
    assert b"DB_PASS=***" in kept
    assert WORD.encode() not in kept + shown.encode()


def test_a_fault_is_masked_in_the_log(caplog):
    with caplog.at_level(logging.WARNING):
        Faults().report("webhook", f"cannot send {TOKEN}")
    assert caplog.messages == ["webhook: cannot send ***"]
    assert WORD not in describe(ValueError(f"in\n  db_password: {WORD}\n  port: 1"))


def test_the_name_of_a_test_is_masked_before_it_is_cut():
    start = "x" * (MAX_LENGTH - 16)
    assert bounded([f"{start}[{TOKEN}]"]) == (f"{start}[***]",)


UUID = "3f2b8c1e-9d4a-4e6b-8a7c-1f2e3d4c5b6a"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("token", UUID),
        ("token", "AB123456"),
        ("auth", UUID),
        ("base_token", "ETH"),
        ("quote_token", "0x" + "A0b8" * 10),
        ("session_key", "agent:main:4815162342"),
        ("account_key", UUID),
        ("message_key", "a1b2" * 8),
        ("signature", "a1b2" * 8),
        ("boarding_pass", "AB123456"),
        ("api_key", "expired"),
    ],
)
def test_a_fold_gets_the_ids_that_it_got_from_the_first_release(name, value):
    kind = type("Traded", (events.Event,), {"__annotations__": {name: str}})
    assert getattr(Entry([kind]).admit(kind(**{name: value}), 1.0), name) == value


@pytest.mark.parametrize(
    "given",
    [
        ("password", "email"),
        ("access_token", "refresh_token"),
        {"session_key": "agent:main:42", "message_key": UUID, "github_token": "expired"},
        {"missing_password": ["alice", "bob"]},
    ],
)
def test_names_and_ids_in_a_structure_stay(given):
    assert admitted(given=given).given == given


@pytest.mark.parametrize("name", ["pass", "mailgun_key", "account_key", "heroku_token"])
def test_a_random_entry_is_masked_under_a_name_that_is_not_sure(name):
    assert admitted(given={name: "a1b2" * 8}).given == {name: "***"}


@pytest.mark.parametrize("name", ["auth-token", "password"])
def test_a_folder_or_a_mount_that_is_named_like_a_secret_is_told_as_it_is(make, tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "a.txt").touch()
    aware = make(tmp_path / name, config={"sources": ["files"]}).start()
    aware.emit(events.SystemLoad(cpu=1, ram=1, disk_faults={f"/mnt/{name}": "read_only"}))
    aware.tick()
    assert "\nFiles: " in aware.briefing().text
    assert aware.state.load.disk_faults == {f"/mnt/{name}": "read_only"}
