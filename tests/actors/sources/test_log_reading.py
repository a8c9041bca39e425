import json
import random
import time
from pathlib import Path

import pytest

from ambient_awareness.actors.sources.logs.reading import ErrorReader

SAMPLES = Path(__file__).with_name("logs")
NOISE = "2026-03-01 10:00:00,123 INFO shop: served 200\n" * 30
TRACEBACK = """Traceback (most recent call last):
  File "/srv/shop/pay.py", line 41, in charge
    total = order["currency"]
  File "/srv/venv/lib/python3.12/site-packages/orm/rows.py", line 7, in __getitem__
    raise KeyError(name)
KeyError: 'currency'
"""


def read(text, reader=None, size=1 << 20):
    reader, data = reader or ErrorReader("api"), text if type(text) is bytes else text.encode()
    for start in range(0, len(data), size):
        reader.feed(data[start : start + size])
    reader.end()
    return reader.report()


def errors(text, **more):
    report = read(text, **more)
    return report.errors if report else ()


# What real programs wrote. For each error: count, start of the reason, place, and if it is over.
REAL = {
    "gunicorn": [
        (2, "KeyError: 'currency'", "shop.py:6", False),
        (2, "HTTP 500 for GET /pay/…", None, False),
        (
            1,
            "FileNotFoundError: [Errno 2] No such file or directory, then redis.Conn",
            "shop.py:8",
            False,
        ),
        (1, "HTTP 500 for GET /cart", None, False),
        (1, "Worker (pid:", None, False),
    ],
    "java": [
        (1, "NullPointerException: Cannot invoke", "Shop.java:2", False),
        (
            1,
            'NumberFormatException: For input string: "abc", then IllegalState',
            "Shop.java:1",
            False,
        ),
    ],
    "go": [
        (1, 'cannot save err="disk is full"', None, False),
        (2, "cannot save: disk is full", None, False),
        (1, "http: panic serving", "main.go:4", False),
        (1, "panic: assignment to entry in nil map", "main.go:4", False),
    ],
    "node": [
        (1, "TypeError: pino bad", "n.js:2", False),
        (1, "RangeError: bunyan bad", "n.js:2", False),
        (1, "plain pino", None, False),
        (1, "Error: inner, then Error: outer", "n.js:3", False),
        (1, "Error: listen EADDRINUSE", None, False),
        (1, "Error: Cannot find module 'nope'", "[eval]:1", False),
    ],
    "rust": [
        (1, "cannot find macro `foo`", "main.rs:1", True),
        (2, "E0308: mismatched types", "main.rs:1", True),
        (2, "panic: called `Result::unwrap()`", "main.rs:1", False),
    ],
    "tsc": [(2, "TS2322: Type 'string'", "a.ts:2", False), (1, "TS2304: Cannot", "a.ts:1", True)],
    "vite": [
        (2, 'Failed to resolve import "./nope.js"', "main.js:1", True),
        (1, 'Unexpected "="', "b.ts:1", False),
    ],
    "vitest": [
        (1, "adds a fails: AssertionError: expected 1 to be 2", "a.test.js:1", True),
        (1, "adds b fails: AssertionError", "b.test.js:1", False),
    ],
    "jest": [
        (2, "cart › adds b fails: Expected: 2, Received: 1", "b.test.js:1", False),  # noqa: RUF001
        (1, "cart › adds a fails", "a.test.js:1", True),  # noqa: RUF001
    ],
    "pytest": [
        (1, "test_a fails: assert 1 == 2", "test_x.py:4", True),
        (2, "test_b fails: KeyError: 'k'", "test_x.py:5", False),
    ],
}


@pytest.mark.parametrize("size", [61, 1 << 20])
@pytest.mark.parametrize("name", REAL)
def test_the_output_of_real_programs_is_read_in_pieces_of_any_size(name, size):
    report = read((SAMPLES / f"{name}.txt").read_bytes(), size=size)
    found = [
        (each.count, each.reason[: len(wanted[1])], each.place, each.id in report.over)
        for each, wanted in zip(report.errors, REAL[name], strict=True)
    ]
    assert found == REAL[name]


@pytest.mark.parametrize("around", ["", NOISE])
@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("2026-03-01 10:00:00,123 ERROR [shop.api] card declined", "card declined"),
        ("2026-03-01 10:00:00,123 ERROR INFO is no level here", "INFO is no level here"),
        ("ERROR:root:card declined", "card declined"),
        ("[2026-03-01 10:00:00 +0000] [7] [CRITICAL] WORKER TIMEOUT", "WORKER TIMEOUT"),
        ("2026-03-01T10:00:00Z ERROR 1 --- [main] c.s.Pay  : no rate", "no rate"),
        ("2026-03-01T10:00:00.000Z\terror\tshop/pay.go:41\tno rate", "no rate"),
        ("2026/03/01 10:00:00 [emerg] 7#7: bind() failed", "bind() failed"),
        ('2026-03-01 10:00:00.1 UTC [7] FATAL:  role "x" is unknown', 'role "x" is unknown'),
        ("7:M 01 Mar 2026 10:00:00.123 # Background saving error", "Background saving error"),
        ("E0301 10:00:00.123456       1 sync.go:41] no lease", "no lease"),
        ('INFO:     127.0.0.1:5 - "GET /pay?x=1 HTTP/1.1" 503', "HTTP 503 for GET /pay"),
        ("GET /pay 500 3.1 ms - 12", "HTTP 500 for GET /pay"),
        ('{"level":"info","status":502,"method":"GET","path":"/a"}', "HTTP 502 for GET /a"),
        ('{"level":60,"msg":"no rate"}', "no rate"),
        ('{"level":"error","msg":"cannot save","error":"disk full"}', "cannot save: disk full"),
        ('{"log":{"level":"ERROR"},"message":"no rate"}', "no rate"),
        ('{"level":"error","msg":"no rate","more":"cut sho', "no rate"),
        ('time="2026-03-01 10:00" level=fatal msg="no \\"rate\\""', 'no "rate"'),
        ("web-1  | Error: listen EADDRINUSE", "Error: listen EADDRINUSE"),
        ("fatal: not a git repository", "not a git repository"),
        ("cp: No space left on device", "cp: No space left on device"),
        ("Segmentation fault", "Segmentation fault"),
        pytest.param("\r50% done" * 30_000 + "\rKilled", "Killed", id="after a progress bar"),
        ("\x1bc\x1b[31mERROR\x1b[0m no rate\r", "no rate"),
        ("2026-03-01 10:00:00 INFO 0 errors, error=nil, ERROR is a level", None),
        ("2026-03-01 10:00:00 WARNING retrying: connection refused", None),
        ('10.0.0.1 - - [01/Mar/2026:10:00:00 +0000] "GET /error HTTP/1.1" 200 500', None),
        ('{"level":30,"msg":"ERROR: none","err":null}', None),
        ('level=info msg="level=error is not set" error=nil', None),
        ("the level is ERROR from now on", None),
        ("Found 0 errors. Watching for file changes.", None),
        ("7:M 01 Mar 2026 10:00:00.123 # WARNING a save may fail", None),
    ],
)
def test_a_line_gives_its_reason_or_is_no_error(line, reason, around):
    assert [e.reason for e in errors(f"{around}{line}\n{around}")] == [reason] * bool(reason)


@pytest.mark.parametrize(
    "text",
    [
        f"{NOISE}2026-03-01 10:00:00 ERROR cannot charge\n{TRACEBACK}{NOISE}",
        TRACEBACK.rstrip(),
        TRACEBACK.replace("\n", "\r\n").encode("utf-16"),
        "".join(f"Mar  1 10:00:00 host shop[7]: {line}\n" for line in TRACEBACK.splitlines()),
        json.dumps({"levelname": "ERROR", "message": "cannot charge", "exc_info": TRACEBACK}),
        f"level=error msg=failed exception={json.dumps(TRACEBACK)}\n",
        "  + Exception Group Traceback (most recent call last):\n"
        '  |   File "/srv/shop/main.py", line 3, in main\n'
        "  | ExceptionGroup: unhandled errors (1 sub-exception)\n"
        "  +-+---------------- 1 ----------------\n"
        + "".join(f"    | {line}\n" for line in TRACEBACK.splitlines())
        + "    +------------------------------------\n",
    ],
    ids=["logger", "unended", "utf-16", "syslog", "json", "logfmt", "group"],
)
def test_a_traceback_is_one_error_with_the_programs_own_place(text):
    (error,) = errors(text)
    assert (error.reason, error.place, error.count) == ("KeyError: 'currency'", "pay.py:41", 1)
    assert 'order["currency"]' in error.text
    assert "served" not in error.text


def test_an_error_that_may_go_on_waits_for_a_pause_and_its_text_is_not_repeated():
    reader = ErrorReader("api")
    reader.feed(TRACEBACK.encode())
    assert (reader.report(), reader.is_waiting) == (None, True)
    (first,) = reader.report(is_idle=True).errors
    assert not reader.is_waiting
    (again,) = errors(TRACEBACK.replace("41", "45") * 2, reader=reader)
    assert (again.id, again.place, again.count, again.text) == (first.id, "pay.py:45", 2, "")


@pytest.mark.parametrize(
    ("messages", "kinds"),
    [
        (["order 17 from 10.0.0.1:80 took 3.5s", "order 9 from 10.9.8.7:443 took 12ms"], 1),
        (["no cart 3f2a-bc1d on Mon", "no cart abcd-9e0f on Tue"], 1),
        (["user ann (a@b.org) has 'tea' k=v", "user bob (c@d.org) has 'jam' k=w"], 1),
        (["KeyError: 'currency'", "KeyError: 'amount'"], 2),
        (["cannot reach redis", "cannot reach postgres"], 2),
        (["upstream gave status 502", "upstream gave status 429"], 2),
        ([f"login failed for {a}{b}x" for a in "abcdefghij" for b in "klmnopqrst"], 1),
        ([f"{a}x {b}y cannot pay the bill" for a in "abcdefghij" for b in "klmnopqrst"], 1),
        ([f"cannot connect to {a}x" for a in "abcdefgh"], 8),
    ],
)
def test_repeats_are_grouped_into_kinds(messages, kinds):
    assert len(errors("".join(f"ERROR {each}\n" for each in messages))) == kinds


def ids(report):
    return {each.id for each in report.errors}


def reasons(report):
    return [each.reason for each in report.errors]


def test_ids_do_not_depend_on_the_order_of_the_variants():
    lines = [f"ERROR {a}x {b}y cannot pay the bill\n" for a in "abcdefghij" for b in "klmnopqrst"]
    lines += [f"ERROR no mail for {a}x\n" for a in "abcdefghijkl"]
    seen = set()
    for seed in range(10):
        reader = ErrorReader("api")
        (report,) = reader.backlog("".join(lines).encode(), is_fresh=True)
        seen |= ids(report) | ids(read("".join(lines), reader))
        random.Random(seed).shuffle(lines)
    assert len(seen) == 2


@pytest.mark.parametrize(
    ("paths", "wanted"),
    [
        (["/product/mug", "/product/7/x", "/product"], {"/product/…": 2, "/product": 1}),
        (["/v1/a", "/v2/a", "/17", "/a3f9/b", "/"], {"/v1/…": 1, "/v2/…": 1, "/…": 2, "/": 1}),
        ([f"/{a}x" for a in "abcdefghijkl"], {"/…": 12}),
    ],
)
def test_a_failed_requests_reason_is_true_of_all_that_it_counts(paths, wanted):
    found = errors("".join(f"GET {path} 500 3 ms\n" for path in paths))
    assert {e.reason.removeprefix("HTTP 500 for GET "): e.count for e in found} == wanted


@pytest.mark.parametrize("cut", [35, 50, 110, -5])
def test_a_traceback_waits_for_its_end_through_a_pause(cut):
    (reader := ErrorReader("api")).feed(TRACEBACK[:cut].encode())
    assert [reader.report(is_idle=True) for _ in range(10)] == [None] * 10
    reader.feed(TRACEBACK[cut:].encode())
    assert reasons(reader.report(is_idle=True)) == ["KeyError: 'currency'"]


def test_a_traceback_that_never_ends_is_given_late_or_at_the_streams_end():
    (reader := ErrorReader("api")).feed(TRACEBACK[:110].encode())
    (report,) = filter(None, [reader.report(is_idle=True) for _ in range(30)])
    assert report.errors == errors(TRACEBACK[:110]) != ()


def test_ctrl_c_is_no_error():
    assert read(TRACEBACK.replace("KeyError: 'currency'", "KeyboardInterrupt")) is None


def test_many_frames_of_libraries_are_thinned_in_a_short_error_too():
    error = errors((SAMPLES / "gunicorn.txt").read_bytes())[0]
    assert "flask" not in error.text
    assert "shop.py" in error.text
    assert "rows.py" in errors(TRACEBACK)[0].text


ESBUILD = 'Transform failed with 1 error:\n/srv/src/cart.ts:2:17: ERROR: Expected ")"\n'
OXC = """Transform failed with 1 error:

[PARSE_ERROR] Unexpected token
   ╭─[ src/cart.ts:1:41 ]
───╯

  Plugin: vite:oxc
"""
NO_IMPORT = 'Failed to resolve import "./nope" from "src/cart.ts". Does the file exist?\n'


@pytest.mark.parametrize(
    ("error", "then", "is_over"),
    [
        (ESBUILD, "[vite] page reload src/tax.ts", False),
        (ESBUILD, "[vite] hmr update /src/cart.css", False),
        (ESBUILD, "[vite] (client) hmr update /src/a.ts, /src/cart.ts (x2)", True),
        (ESBUILD, "[vite] server restarted.", True),
        (ESBUILD, "VITE v5.4.21  ready in 9 ms", True),
        (NO_IMPORT, "[vite] page reload src/tax.ts", False),
        (NO_IMPORT, "[vite] page reload src/nope.ts", True),
        ("no file is named\n", "[vite] page reload src/tax.ts", True),
    ],
)
def test_vites_error_ends_with_an_update_of_its_file(error, then, is_over):
    report = read(f"7:50:47 AM [vite] Internal server error: {error}7:50:48 AM {then}\n")
    assert len(report.over) == is_over


def test_tscs_second_count_is_no_new_round():
    reader = ErrorReader("types")
    report = read(
        "src/use.ts:1:41 - error TS2322: Type 'string' is not assignable to type 'number'.\n\n"
        "Found 1 error in src/use.ts:1\n\n[8:51:15 AM] Found 1 error. Watching for file changes.\n",
        reader,
    )
    assert (len(report.errors), report.over) == (1, ())
    assert read("[08:51:20 AM] Found 0 errors. Watching for file changes.\n", reader).over


@pytest.mark.parametrize(
    "opening", ["[vite] Internal server error:", " FAIL  a.ts [ a.ts ]\nError:"]
)
def test_oxc_gives_its_cause_and_its_place(opening):
    (error,) = errors(f"{opening} {OXC}")
    assert error.reason.endswith("Unexpected token") and error.place == "cart.ts:1"


@pytest.mark.parametrize(
    ("before", "then", "is_over"),
    [
        ("/src/App.tsx", "/src/App.tsx (x2)", True),
        ("/src/App.tsx, /src/index.css", "/src/index.css, /src/App.tsx", True),
        ("/src/App.tsx, /src/index.css", "/src/Menu.tsx, /src/index.css", False),
        ("/src/index.css", "/src/index.css", False),
    ],
)
def test_vites_error_ends_when_the_components_that_use_its_file_are_updated(before, then, is_over):
    update = "7:50:47 AM [vite] (client) hmr update"
    report = read(f"{update} {before}\n[vite] Internal server error: {ESBUILD}{update} {then}\n")
    assert len(report.over) == is_over


def test_an_error_that_vite_passes_on_from_the_browser_has_its_place():
    (error,) = errors(
        "8:50:07 AM [vite] (client) [Unhandled error] ReferenceError: foo is not defined\n"
        " > Cart src/Cart.tsx:1:34\n"
    )
    assert (error.reason, error.place) == ("ReferenceError: foo is not defined", "Cart.tsx:1")
    assert not error.is_lasting


@pytest.mark.parametrize("name", ["a", "b"])
def test_a_failure_ends_when_its_file_of_tests_is_removed(name):
    report = read(f" FAIL  a.test.ts > n\nError: boom\n⎯⎯\nTest removed... [ {name}.test.ts ]\n")
    assert len(report.over) == (name == "a")


def test_vitest_gives_the_cause_of_a_failed_transform():
    report = read(f" FAIL  a.test.ts [ a.test.ts ]\nError: {ESBUILD}")
    assert reasons(report) == ['a.test.ts fails: Expected ")"']


@pytest.mark.parametrize("is_fresh", [False, True])
def test_a_backlog_names_its_recent_kinds_and_their_text_is_sent_again(is_fresh):
    reader = ErrorReader("api")
    (report,) = reader.backlog(f"ERROR old\n{NOISE * 2}{TRACEBACK}".encode(), is_fresh=is_fresh)
    old, last = report.errors
    assert (report.is_backlog, old.text, report.recent) == (
        True,
        "ERROR old",
        (last.id,) * is_fresh,
    )
    assert errors(TRACEBACK, reader=reader)[0].text == last.text != ""


def test_a_backlog_has_only_the_lasting_errors_that_stand_and_they_can_end():
    reader = ErrorReader("api")
    (report,) = reader.backlog((SAMPLES / "tsc.txt").read_bytes(), is_fresh=True)
    assert ([each[:6] for each in reasons(report)], report.over) == (["TS2322"], ())
    assert set(read("Found 0 errors.\n", reader).over) == ids(report)


@pytest.mark.parametrize("replicas", [1, 2])
@pytest.mark.parametrize(
    ("log", "is_fresh", "is_outage"),
    [
        (NOISE * 40 + TRACEBACK * 10, True, True),
        (NOISE * 40 + TRACEBACK * 10, False, False),
        (NOISE * 40 + TRACEBACK * 4, True, False),
        (NOISE * 10 + TRACEBACK * 10, True, False),
        (TRACEBACK + NOISE * 40 + TRACEBACK * 10, True, False),
        (NOISE * 40 + TRACEBACK * 10 + NOISE * 2, True, False),
    ],
    ids=["outage", "stale", "few", "short", "always there", "past"],
)
def test_an_outage_at_the_end_of_a_backlog_is_reported_after_it(log, is_fresh, is_outage, replicas):
    reports = ErrorReader("api").backlog(*[log.encode()] * replicas, is_fresh=is_fresh)
    wanted = [(True, 0), (False, 1)] if is_outage else [(True, 1)]
    assert [(each.is_backlog, len(each.errors)) for each in reports] == wanted
    assert reports[-1].errors[0].text


def test_a_report_has_room_for_any_number_of_kinds():
    words = ["".join(chr(97 + int(digit)) for digit in str(n)) for n in range(300)]
    found = errors("".join(f"ERROR {word}\n" for word in words))
    assert (len(found), sum(each.count for each in found)) == (100, 300)


def test_a_long_error_keeps_both_ends_and_its_own_frames():
    first, *own, library, code, last = TRACEBACK.splitlines(keepends=True)
    frames = (library + code) * 200
    (error,) = errors(first + frames + "".join(own) + frames + last)
    assert error.text == f"{first}  …\n{''.join(own)}  …\n{last}".rstrip()


def test_no_cut_lets_a_secret_out():
    token, body = (
        "ghp_" + "Zq7Lw2" * 6,
        "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7Zq7Lw2\n",
    )
    key = f"-----BEGIN PRIVATE KEY-----\n{body * 90}-----END PRIVATE KEY-----\n"
    texts = [f"ERROR {'ab ' * n}{token} {'cd ' * 2000}\n" for n in (90, 95, 325, 330)]
    texts += [TRACEBACK.replace("'currency'", key), json.dumps({"level": 50, "msg": key})]
    texts += [f"ERROR bad {token[:14]}", "ERROR cannot reach redis://shop:Zq7"]
    for text in texts:
        assert "Zq7" not in repr(errors(text)[0])


@pytest.mark.slow
@pytest.mark.parametrize("start", ["", "ERROR ", "Error: x\n at ", "{", "level=error ", "___ "])
def test_hostile_lines_take_linear_time(start):
    def cost(unit, length):
        began = time.thread_time()
        read(f"{start}{unit * (length // len(unit))} error\n")
        return time.thread_time() - began

    for unit in [
        *"a1 .:([\"'_/\\=",
        "a.",
        "a:",
        "a=",
        '"a',
        "1.",
        "Error",
        "[a",
        '"GET ',
        "a (",
        ',"a',
    ]:
        assert cost(unit, 32_000) < 0.05 + 24 * cost(unit, 4000), unit
