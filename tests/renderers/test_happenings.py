"""Events in an operator's words."""

import pytest
from hypothesis import given

from ambient_awareness.events.codec import builtin_kinds
from ambient_awareness.renderers.happenings import Repeats, in_words
from ambient_awareness.testing import any_event

NOW = 1_772_715_600
SHOP = {"workspace": "/srv/shop"}
PULL = {"repository": "acme/shop", "number": 7, "state": "open", "branch": "pay", "head": "abc"}


def event(kind, **fields):
    return builtin_kinds()[kind](at=NOW, **fields)


@pytest.mark.parametrize(
    ("kind", "fields", "words"),
    [
        (
            "commitment",
            {"title": "Dentist", "starts_at": NOW + 5400, "place": "Clinic"},
            "Commitment in 1h30m: Dentist, at Clinic",
        ),
        ("commitment", {"title": "Call", "starts_at": NOW - 60}, "Commitment 1m ago: Call"),
        (
            "departure_advised",
            {
                "place": "Clinic",
                "leave_at": NOW + 600,
                "arrive_at": NOW + 3000,
                "km": 18,
                "kmh": 27,
            },
            "Time to leave for Clinic in 10m",
        ),
        (
            "tests_ran",
            SHOP | {"runner": "pytest", "succeeded": False, "passed": 9},
            "Tests ran in shop with pytest: 9 passed, the run failed",
        ),
        (
            "tests_ran",
            SHOP | {"runner": "make", "succeeded": True},
            "Tests ran in shop with make: the run passed",
        ),
        (
            "git_status",
            SHOP | {"checkout": {"branch": "main"}},
            "Git in shop is on main, at no commit",
        ),
        (
            "git_status",
            SHOP | {"checkout": {"head": "0123456789", "operation": "rebase"}},
            "Git in shop is on no branch, at 0123456, in a rebase",
        ),
        ("files_status", SHOP | {"changed": ["pay.py"]}, "1 file changed in shop: pay.py"),
        ("ports_status", SHOP, "No process of shop is listening"),
        ("forge_status", SHOP, "No pull request is known for shop"),
        (
            "gpu_released",
            {"name": "trainer", "gb": 7.4321, "cards": [0, 1]},
            "trainer released 7.4 GB on GPU 0, 1",
        ),
        (
            "section_stuck",
            {"section": "orders", "function": "render", "stuck": False},
            "Section orders is no longer stuck in render",
        ),
        ("goal", {"name": "Ship", "progress": 0.998}, "Goal Ship is on track, at 99%"),
        ("events_dropped", {"count": 1}, "1 event was dropped"),
    ],
)
def test_the_words_say_what_happened_and_where(kind, fields, words):
    assert in_words(event(kind, **fields)) == words


def test_a_pull_requests_checks_happen_when_their_outcome_changes():
    checks = [
        {"pending": 2},
        {"pending": 1, "passed": 1},
        {"failed": 1, "passed": 1},
        {"passed": 1, "unapproved": 1},
        {"passed": 1, "merge": "draft"},
        {"passed": 2},
    ]
    reports = [event("forge_status", **SHOP, pull=PULL | {"checks": each}) for each in checks]
    assert [*map(in_words, filter(Repeats().has_happened, reports))] == [
        "Pull request acme/shop#7: open, checks are running",
        "Pull request acme/shop#7: open, 1 check failed",
        "Pull request acme/shop#7: open, checks await approval",
        "Pull request acme/shop#7: open, checks: 1 passed, but a draft may not run every check",
        "Pull request acme/shop#7: open, checks passed",
    ]


@pytest.mark.slow
@given(any_event())
def test_every_event_has_words(each):
    assert in_words(each)


def test_a_later_edit_of_the_same_file_has_happened_but_not_each_line_of_a_log():
    repeats, edit = Repeats(), builtin_kinds()["files_status"]
    edits = (edit(at=NOW + later, changed=("a.py",), **SHOP) for later in (0, 2, 4, 300))
    assert [*map(repeats.has_happened, edits)] == [True, False, False, True]
