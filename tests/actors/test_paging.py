"""One outage is one message to a person."""

import json
import shutil
from unittest.mock import ANY

import pytest

from ambient_awareness import events
from tests.formats.fields import FIXTURES

pytestmark = pytest.mark.slow


class OnCall:
    def __init__(self, make, server, clock, until):
        self._make, self._server, self._clock, self._until = make, server, clock, until
        self._marks = 0

    def start(self, store=None, **webhook):
        config = {"webhook": {"url": self._server.url, **webhook}}
        self.aware = self._make(config=config, store=store).start()
        return self

    def report(self, *keys, severity="warning", **fields):
        for key in keys:
            self.aware.emit(
                events.Problem(key=key, text=f"{key} broke", severity=severity, **fields)
            )

    def clear(self, *keys):
        for key in keys:
            self.aware.emit(events.ProblemCleared(key=key))

    def advise(self, *keys, resolves=True):
        for key in keys:
            advice = {"recommendation": f"mend {key}", "resolves": resolves}
            self.aware.emit(events.InvestigationFinished(key=key, **advice))
            assert self.aware.flush()

    def after(self, seconds):
        """What is posted by then. Messages keep their order, so one more shows that all are in."""
        assert self.aware.flush()
        self._clock.advance(seconds)
        self._marks += 1
        mark = {"key": "mark", "user": f"mark {self._marks}"}
        self.aware.emit(events.Problem(text="mark", **mark))
        self.aware.emit(events.InvestigationFinished(recommendation="mark", **mark))
        requests = self._server.requests
        self._until(lambda: any(mark["user"].encode() in body for _, _, body in requests))
        self.aware.emit(events.ProblemCleared(**mark))
        posted = [json.loads(body) for _, _, body in requests]
        requests.clear()
        return [each for each in posted if each["key"] != "mark"]

    def told(self, seconds):
        return [
            (each.get("reason", each["kind"]), *(a["key"] for a in each.get("alerts", [each])))
            for each in self.after(seconds)
        ]


@pytest.fixture
def stopped(make, serve, clock, until):
    return OnCall(make, serve(), clock, until)


@pytest.fixture(params=["alone", "follower"])
def on_call(stopped, request):
    if request.param == "alone":
        return stopped.start()
    store = request.getfixturevalue("postgres").new_store()
    return stopped.start(store).start(store)


def test_redis_stopping_is_one_message_and_its_end_another(on_call, clock):
    on_call.report("worker", "queue")
    on_call.report("redis", began=clock.now() - 20)
    assert on_call.told(30) == []
    on_call.report("shop", severity="critical")
    (message,) = on_call.after(60)
    assert (message["key"], message["severity"]) == ("shop", "critical")
    assert message["text"].split("\n") == [
        "Alert escalated (critical, 4 alerts):",
        "• `redis broke`",
        "• `worker broke`",
        "• `queue broke`",
        "• critical: `shop broke`",
    ]
    on_call.report("latency", severity="critical")
    assert on_call.told(180) == []
    on_call.clear("worker", "queue", "redis", "shop", "latency")
    assert on_call.told(300) == []
    (end,) = on_call.after(30)
    assert (end["kind"], end["text"]) == ("alert_ended", "Alert cleared (critical): `shop broke`")
    assert on_call.told(1800) == []


def test_thirty_warnings_are_one_message_and_have_no_reminder_or_end(on_call):
    keys = [f"disk {n}" for n in range(30)]
    on_call.report(*keys)
    (message,) = on_call.after(1920)
    assert [each["key"] for each in message["alerts"]] == keys
    assert message["text"].endswith("`disk 9 broke`\n(+20 more)")
    on_call.clear(*keys)
    assert on_call.told(600) == []


def test_a_flood_still_fits_and_names_its_critical_alert(on_call):
    for n in range(80):
        on_call.aware.emit(events.Problem(key=str(n), text="&" * 400))
    on_call.report("db", severity="critical")
    (message,) = on_call.after(90)
    assert (len(message["alerts"]), message["more"]) == (50, 31)
    assert "db broke" in message["text"] and len(message["text"]) <= 2000


def test_ten_flaps_are_one_message_and_one_end(on_call):
    told = []
    for _ in range(10):
        on_call.report("db", severity="critical")
        told += on_call.told(90)
        on_call.clear("db")
        told += on_call.told(60)
    assert told + on_call.told(300) == [("alert_escalated", "db"), ("cleared", "db")]
    on_call.report("db", severity="critical")
    assert on_call.told(90) == [("alert_escalated", "db")]


def test_a_lone_alert_has_the_released_fields_and_time(on_call, clock):
    on_call.report("db")
    assert on_call.told(89) == []
    text = "Alert escalated (warning): `db broke`"
    assert on_call.after(1) == [
        {"text": text, "content": text, "allowed_mentions": {"parse": []}}
        | {"kind": "alert_escalated", "key": "db", "alert": 1, "severity": "warning"}
        | {"problem": "db broke", "recommendation": None, "at": clock.now(), "id": ANY}
    ]


def test_stragglers_that_go_on_standing_share_one_later_message(on_call):
    on_call.report("db")
    assert on_call.told(90) == [("alert_escalated", "db")]
    on_call.report("a")
    assert on_call.told(30) == []
    on_call.report("b")
    assert on_call.told(240) == []
    assert on_call.told(30) == [("more", "a", "b")]


def test_a_later_problem_and_one_that_turns_critical_are_not_held_back(on_call):
    on_call.report("a", "b")
    assert on_call.told(150) == [("alert_escalated", "a", "b")]
    on_call.report("mail")
    on_call.report("b", severity="critical")
    assert sorted(on_call.told(90)) == [("alert_escalated", "mail"), ("worse", "a", "b")]


def test_a_trickle_does_not_chain_and_every_alert_is_named(on_call):
    keys, told = [f"k{n}" for n in range(12)], []
    for key in keys:
        on_call.report(key)
        told += on_call.told(60)
    told += on_call.told(400)
    assert sorted(key for each in told for key in each[1:]) == sorted(keys)
    assert [each[0] for each in told].count("alert_escalated") == 4


def test_users_are_never_mixed(on_call):
    for owner in ({"user": "ann"}, {"user": "bob"}, {}):
        on_call.report("card", "bank", **owner)
    told = [(each.get("user"), len(each["alerts"])) for each in on_call.after(90)]
    assert sorted(told, key=str) == [("ann", 2), ("bob", 2), (None, 2)]


def test_advice_goes_with_the_groups_message_and_later_advice_is_gathered(on_call):
    on_call.report("a", "b", "c", "d")
    on_call.advise("a")
    (message,) = on_call.after(90)
    assert [each["recommendation"] for each in message["alerts"]] == ["mend a", None, None, None]
    on_call.advise("b", "c", "d", resolves=False)
    assert on_call.told(270) == []
    assert on_call.told(30) == [("advice", "b", "c", "d")]


def test_a_group_that_advice_resolves_is_one_message_and_escalates_if_it_lasts(on_call):
    on_call.report("a", "b")
    on_call.advise("a", "b")
    assert on_call.told(0) == [("advice", "a", "b")]
    assert on_call.told(720) == [("alert_escalated", "a", "b")]


@pytest.mark.parametrize(
    ("answer", "is_repeated"),
    [
        (lambda aware: aware.acknowledge("db"), False),
        (lambda aware: aware.silence("*b", 9000), False),
        (lambda aware: aware.acknowledge("db", 30), True),
        (lambda aware: aware.acknowledge("slow"), True),
    ],
)
def test_a_critical_one_is_repeated_until_someone_answers(stopped, answer, is_repeated):
    on_call = stopped.start(repeat=300)
    on_call.report("db", "web", severity="critical")
    on_call.report("slow")
    assert len(on_call.told(360)) == 1
    assert on_call.told(30) == [("reminder", "db", "web", "slow")]
    answer(on_call.aware)
    assert len(on_call.told(300)) == is_repeated


def test_an_expiry_is_not_called_a_cure(on_call):
    on_call.report("db", severity="critical", ttl=100)
    assert on_call.told(450) == [("alert_escalated", "db"), ("expired", "db")]


def test_a_restart_neither_repeats_nor_loses_a_page_a_reminder_or_an_end(stopped, tmp_path):
    on_call, told = stopped.start(tmp_path, repeat=300), []
    on_call.report("db", "web", severity="critical")
    for step in range(8):
        told += on_call.told(120)
        if step == 3:
            on_call.clear("db", "web")
        on_call.aware.stop()
        on_call.start(tmp_path, repeat=300)
    assert told == [(each, "db", "web") for each in ("alert_escalated", "reminder", "cleared")]


def test_what_0_2_0_left_waiting_is_sent_once_and_then_followed_up(stopped, tmp_path, clock):
    store = shutil.copytree(FIXTURES / "format-1-0.2.0" / "store", tmp_path / "store")
    clock.advance(100)
    on_call = stopped.start(store, repeat=300)
    assert on_call.told(60) == [("alert_escalated", "db"), ("alert_escalated", "card")]
    assert "reminder" in [each[0] for each in on_call.told(300)]


def test_a_message_has_nothing_from_a_log(on_call):
    error = events.LoggedError(id="1", reason="no card for Ann Lee", text="Ann Lee")
    for _ in range(3):
        on_call.aware.emit(events.ErrorsLogged(log="api", errors=(error,)))
        messages = on_call.after(30)
    assert [each["key"] for each in messages] == ["logs:api:1"]
    assert "Ann" not in str(messages)


def flap(on_call, times, stands=55, calm=25, severity="critical"):
    told = []
    for _ in range(times):
        on_call.report("db", severity=severity)
        told += on_call.told(stands)
        on_call.clear("db")
        told += on_call.told(calm)
    return told


@pytest.mark.parametrize(("stands", "calm"), [(55, 25), (10, 50)], ids=["long", "between ticks"])
def test_one_that_keeps_coming_back_is_paged_repeated_and_ended(stopped, stands, calm):
    on_call = stopped.start(repeat=300)
    assert flap(on_call, 2, stands, calm) == []
    assert flap(on_call, 1, stands, calm) == [("flapping", "db")]
    assert flap(on_call, 6, stands, calm) == [("reminder", "db")]
    assert on_call.told(900) == [("cleared", "db")]


@pytest.mark.parametrize(("calm", "told"), [(299, [("flapping", "db")]), (300, [])])
def test_a_warning_flaps_only_without_five_calm_minutes(on_call, calm, told):
    assert flap(on_call, 5, calm=calm, severity="warning") == told


@pytest.mark.parametrize("before", [1, 3])
@pytest.mark.parametrize(
    "answer", [lambda aware: aware.acknowledge("db"), lambda aware: aware.silence("db", 9000)]
)
def test_an_answer_holds_through_further_flaps(stopped, answer, before):
    on_call = stopped.start(repeat=300)
    flap(on_call, before)
    answer(on_call.aware)
    assert flap(on_call, 6) == []


def test_an_acknowledged_flap_that_gets_worse_is_paged(on_call):
    flap(on_call, 1, severity="warning")
    on_call.aware.acknowledge("db")
    assert flap(on_call, 3, severity="warning") == []
    assert flap(on_call, 1) == [("flapping", "db")]


def test_advice_that_alerts_share_is_said_once(on_call):
    on_call.report("a", "b", "c", "d")
    for key, advice in (("a", "restart"), ("b", "wait"), ("c", "restart")):
        on_call.aware.emit(events.InvestigationFinished(key=key, recommendation=advice))
    (message,) = on_call.after(90)
    assert message["text"].split("\n")[1:] == [
        "• `a broke` Advice for 2 of these: `restart`",
        "• `b broke` Advice: `wait`",
        "• `c broke`",
        "• `d broke`",
    ]


def test_of_the_evidence_a_message_has_only_alertmanagers_runbook(on_call):
    evidence = "labels: customer=Ann\nrunbook_url: https://wiki.example/a"
    on_call.report("prometheus:Down:1", evidence=evidence)
    (message,) = on_call.after(150)
    assert message["text"].endswith("\nRunbook: `https://wiki.example/a`")
    assert message["runbook"] == "https://wiki.example/a" and "Ann" not in str(message)
    on_call.report("other", evidence=evidence)
    assert "wiki" not in on_call.after(90)[0]["text"]
