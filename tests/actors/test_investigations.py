import queue
import threading

from ambient_awareness import events


def test_the_most_specific_investigator_gets_the_alert(aware, until):
    asked = {}
    for name, options in {
        "general": {},
        "grave": {"severity": "critical"},
        "disks": {"match": "disk:*"},
        "class": {"match": "disk:[/]"},
        "root": {"match": "disk:/"},
    }.items():

        @aware.investigator(name=name, **options)
        def investigate(investigation, name=name):
            assert investigation.alert.text in investigation.briefing.text
            asked[investigation.alert.key] = name, investigation.effort
            return "advice"

    for key, severity in {
        "a": "warning",
        "b": "critical",
        "disk:/": "warning",
        "disk:/x": "critical",
    }.items():
        aware.emit(events.Problem(key=key, text=f"{key} is broken", severity=severity))
    until(lambda: len(asked) == 4)
    assert asked == {
        "a": ("general", 5),
        "b": ("grave", 7),
        "disk:/": ("root", 5),
        "disk:/x": ("disks", 7),
    }


def test_with_no_investigator_none_starts_and_the_alert_escalates(aware, clock):
    heard = []
    aware.subscribe(events.Event, lambda event: heard.append(event.kind))
    aware.emit(events.Problem(key="db", text="down"))
    clock.advance(120)
    aware.flush()
    assert heard == [
        "problem",
        "alert_raised",
        "tick",
        "tick",
        "tick",
        "alert_escalated",
        "pain",
        "tick",
    ]


def test_a_time_out_is_stamped_at_its_deadline_and_a_late_answer_still_counts(aware, clock, until):
    finished, answer = queue.Queue(), threading.Event()
    aware.subscribe(events.InvestigationFinished, finished.put)

    @aware.investigator
    def atlas(investigation):
        assert investigation.cancelled.wait(20) and answer.wait(20)
        return "restart it"

    aware.emit(events.Problem(key="db", text="down"))
    deadline = clock.now() + 60
    clock.advance(75)
    timed_out = finished.get(timeout=20)
    assert (timed_out.error, timed_out.at) == ("timed out", deadline)
    answer.set()
    until(lambda: "atlas resolved 'down': restart it" in aware.briefing().text)


def test_clearing_the_problem_cancels_its_investigation(aware):
    started = queue.Queue()
    aware.investigator()(lambda each: started.put(each) or (each.cancelled.wait(20) and None))
    aware.emit(events.Problem(key="db", text="down"))
    investigation = started.get(timeout=20)
    assert not investigation.cancelled
    aware.emit(events.ProblemCleared(key="db"))
    aware.flush()
    assert investigation.cancelled


def test_an_investigation_that_a_stop_cut_short_is_taken_up_again(aware):
    started = queue.Queue()
    aware.investigator()(lambda each: started.put(each) or (each.cancelled.wait(20) and None))
    aware.emit(events.Problem(key="db", text="down"))
    first = started.get(timeout=20)
    aware.stop()
    aware.start()
    assert first.cancelled
    assert started.get(timeout=20).alert.id == first.alert.id
