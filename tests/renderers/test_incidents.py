import pytest

from ambient_awareness import events


def report(aware, key, **fields):
    aware.emit(events.Problem(key=key, text=f"{key} is down", **fields))
    assert aware.flush()


def test_alerts_that_began_together_are_one_group_with_the_earliest_first(aware, clock, line):
    report(aware, "backup")
    clock.advance(300)
    report(aware, "shop", severity="critical")
    report(aware, "redis", began=clock.now() - 30)
    clock.advance(30)
    report(aware, "worker")
    group = "redis is down + [critical] shop is down + worker is down"
    for seconds, heading, age in ((60, "2m, 2 escalated", "6m"), (30, "2m, escalated", "7m")):
        clock.advance(seconds)
        assert line(aware.briefing(profile="ops"), "Alerts") == (
            f"3 together for {heading}: {group}; backup is down (for {age}, escalated)"
        )
    assert "together" not in aware.briefing().text


@pytest.mark.parametrize("max_tokens", [160, 400])
def test_no_critical_alert_is_cut_for_a_warning(make, clock, line, max_tokens):
    aware = make(config={"max_tokens": max_tokens}).start()
    for group, began in (("a", clock.now() - 900), ("b", clock.now())):
        for n in range(60):
            aware.emit(events.Problem(key=f"{group}{n}", text=f"{group}{n} is slow", began=began))
        report(aware, f"db {group}", severity="critical", began=began)
    text = line(aware.briefing(profile="ops"), "Alerts")
    assert text.startswith("61 together for 15m: a0 is slow + ")
    assert "[critical] db a is down" in text and "[critical] db b is down" in text
    assert text.endswith(f"(+{122 - text.count(' is ')} more)")


def test_advice_that_a_group_shares_is_said_once(aware, clock, line):
    report(aware, "old", began=clock.now() - 600)
    for key in "abc":
        report(aware, key)
    for key, advice in (("old", "restart"), ("a", "restart"), ("b", "wait"), ("c", "restart")):
        aware.emit(events.InvestigationFinished(key=key, recommendation=advice))
    assert aware.flush()
    assert line(aware.briefing(profile="ops"), "Alerts") == (
        "old is down (for 10m, advice: restart); 3 together for 0s: "
        "a is down (advice for 2 of these: restart) + b is down (advice: wait) + c is down"
    )
