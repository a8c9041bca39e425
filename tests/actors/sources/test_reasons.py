import pytest

from ambient_awareness.actors.sources.reasons import last_error, last_lines

RUN = """03:20:{:02} booting
Traceback (most recent call last):
  File "/app/pay.py", line 41, in charge
    currency = order["currency"]
KeyError: 'currency'
"""


def test_only_the_last_of_the_repeats_is_kept():
    log = "".join(RUN.format(second) for second in range(13))
    assert last_lines(log[log.index("KeyError") :].encode()) == RUN.format(12).strip()
    assert last_lines(b"up\n" + b"no route\n" * 5 + b"down") == "up\nno route\ndown"


@pytest.mark.parametrize("log", ["GET / 500\nGET / 200", "Oops\n at A.f(A:1)\n at A.f(A:2)", ""])
def test_lines_that_only_look_alike_are_kept(log):
    assert last_lines(log.encode()) == log


def test_an_error_counts_only_among_the_last_lines():
    assert last_error(RUN.format(0).encode() + b"bye\n" * 4) == "KeyError: 'currency' (pay.py:41)"
    assert last_error(b"ERROR client went away\n" + b"served\n" * 6) == ""
