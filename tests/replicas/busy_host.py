"""One replica under load, as a process: `python -m tests.replicas.busy_host URL FOLDER NAME LEASE`.

It appends what it does to files in FOLDER, and ends when its input does. SIGUSR1 makes it stop
itself in the middle of its next write.
"""

import itertools
import logging
import random
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ambient_awareness import Awareness, Section, events
from ambient_awareness.actors.storage.postgres import lease
from tests.replicas.counting import SOLD, Sale

USERS = [f"user{number:02}" for number in range(40)]


def _latest(codes, now):
    """The last code from each process. A code is `USER/PROCESS/NUMBER`."""
    return " ".join({code.split("/")[1]: code for code in codes}.values()) or None


CODES = Section("Codes", [Sale], (), lambda had, sale: (*had, sale.code), _latest, per_user=True)


def make(url):
    config = {"sources": [], "max_users": 8, "tick_seconds": 1}
    return Awareness(store=url, config=config, extensions=[CODES, SOLD])


def read(path):
    return path.read_text().split("\n")[:-1] if path.exists() else []


def _append(path, *lines):
    with path.open("ab", buffering=0) as file:
        file.write("".join(f"{each}\n" for each in lines).encode())


def _wrong_in(context, code):
    """What is amiss in a turn of this code's user, which began after the code was flushed."""
    user, process, number = code.split("/")
    if others := set(re.findall(r"user\d\d", context)) - {user}:
        return f"{user} was told of {others}"
    shown = re.search(rf"Codes:.* {user}/{process}/(\d+)", context)
    if not (shown and int(shown[1]) >= int(number)) and "out of date" not in context:
        return f"{code} is missing from {context!r}"
    return None


def main(url, folder, name, seconds):
    logging.basicConfig(filename=folder / f"{name}.log", format="%(asctime)s %(message)s")
    lease.LEASE, lease.RENEW_EVERY = seconds, seconds / 10
    aware, choose, pauses = make(url), random.Random(name).choice, []

    @aware.remedy("jam:*", attempts=1, timeout=2)
    def clear(alert):
        _append(folder / "remedies", f"{alert.key} {name}")
        aware.emit(events.ProblemCleared(key=alert.key, user=alert.user))

    def pause(*_):
        if pauses:
            pauses.clear()
            signal.raise_signal(signal.SIGSTOP)

    signal.signal(signal.SIGUSR1, lambda *_: pauses.append(True))
    (listener := threading.Thread(target=sys.stdin.read, daemon=True)).start()

    def talk():
        while listener.is_alive():
            for code in read(folder / "flushed")[-1:]:
                with aware.turn("hello", user=code.partition("/")[0]) as turn:
                    if wrong := _wrong_in(turn.context, code):
                        _append(folder / "wrong", wrong)
            listener.join(0.2)

    numbers, waiting = itertools.count(), []
    with aware, ThreadPoolExecutor() as pool:
        talking = pool.submit(talk)
        aware.engine.storage.shared.joiners.append(pause)
        _append(folder / "ids", f"{aware.engine.storage.shared.lease.id} {name}")
        while listener.is_alive():
            for user in [choose(USERS) for _ in range(4)]:
                waiting.append(code := f"{user}/{name}/{next(numbers)}")
                aware.emit(Sale(user=user, code=code))
            aware.emit(events.Note(text=f"a secret of {user}", user=user, key="secret"))
            aware.emit(events.Problem(key=f"jam:{code}", text=f"jam of {user}", user=user, ttl=10))
            if aware.flush(10):
                _append(folder / "flushed", *waiting)
                waiting.clear()
        talking.result()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], float(sys.argv[4]))
