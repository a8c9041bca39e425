"""Three replicas under load, while they and their database are killed, paused and cut off."""

import itertools
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.programs import program
from tests.replicas.busy_host import CODES, USERS, make, read
from tests.replicas.counting import SOLD
from tests.rigs.postgres import SERVERS, Line, PgBouncer, Postgres, sql

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


class Service:
    """Its hosts reach the database over `line`. Each fault returns once it is over."""

    def __init__(self, database, line, folder, until, lease):
        self.database, self.line, self.folder = database, line, folder
        self._until, self._lease = until, lease
        self.hosts, self._names = {}, (f"p{number}" for number in itertools.count())

    def __enter__(self):
        for _ in range(3):
            self._add_host()
        return self

    def __exit__(self, *_):
        for each in self.hosts.values():
            each.kill()
            each.wait()

    def _add_host(self):
        name, module = next(self._names), "tests.replicas.busy_host"
        arguments = self.line.url(), self.folder, name, str(self._lease)
        command = [sys.executable, "-m", module, *arguments]
        self.hosts[name] = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE)

    def _wait(self, condition):
        """It looks seldom, to leave the machine to the hosts."""
        return self._until(lambda: condition() or time.sleep(0.05), 40)

    def _flushed_by(self, since):
        return {code.split("/")[1] for code in read(self.folder / "flushed")[since:]}

    def wait_for_work(self, but=None):
        since = len(read(self.folder / "flushed"))
        self._wait(lambda: self._flushed_by(since) >= self.hosts.keys() - {but})

    def leader(self, but=None):
        def look():
            [(id,)] = sql(self.database.url(), "SELECT leader FROM ambient_head")
            name = dict(map(str.split, read(self.folder / "ids"))).get(id)
            return name in self.hosts and name != but and name

        return self._wait(look)

    def kill(self, name):
        host = self.hosts.pop(name)
        host.kill()
        host.wait()
        self._add_host()
        self.leader()

    def kill_the_leader(self):
        self.kill(self.leader())

    def kill_a_follower(self):
        self.kill(min(self.hosts.keys() - {self.leader()}))

    def _pause(self, name, how):
        self.hosts[name].send_signal(how)
        os.waitpid(self.hosts[name].pid, os.WUNTRACED)

    def kill_the_leader_in_a_write(self):
        self._pause(name := self.leader(), signal.SIGUSR1)
        self.kill(name)

    def pause_the_leader(self, how=signal.SIGSTOP):
        self._pause(name := self.leader(), how)
        self.leader(but=name)
        self.wait_for_work(but=name)
        self.hosts[name].send_signal(signal.SIGCONT)

    def pause_the_leader_in_a_write(self):
        self.pause_the_leader(signal.SIGUSR1)

    def restart_the_database(self, how=signal.SIGINT):
        self.database.stop(how)
        self.database.start()

    def crash_the_database(self):
        self.restart_the_database(signal.SIGQUIT)

    def cut_the_connections(self):
        self.line.cut()

    def lose_the_answer_to_a_commit(self):
        line, is_sent = self.line, threading.Event()

        def on_request(data):
            if b"ambient_log SELECT" in data and b"sale" in data:
                line.on_request = lambda data: None
                line.answers.clear()
                is_sent.set()

        line.on_request = on_request
        assert is_sent.wait(40)
        sql(self.database.url(), "SELECT 1 FROM ambient_head FOR UPDATE")  # It has ended.
        line.cut()
        line.answers.set()

    def finish(self):
        for each in self.hosts.values():
            each.stdin.close()
        assert [each.wait(40) for each in self.hosts.values()] == [0] * 3


FAULTS = [
    Service.kill_the_leader,
    Service.kill_the_leader_in_a_write,
    Service.kill_a_follower,
    Service.pause_the_leader,
    Service.pause_the_leader_in_a_write,
    Service.restart_the_database,
    Service.crash_the_database,
    *[Service.cut_the_connections, Service.lose_the_answer_to_a_commit] * 2,
]


def repeated(items):
    return [each for each, count in Counter(items).items() if count > 1]


@pytest.mark.timeout(240)
@pytest.mark.parametrize(("way", "seed"), [("direct", 1), ("pgbouncer", 2)])
def test_no_fault_loses_repeats_or_leaks_anything(tmp_path, until, way, seed):
    program(*SERVERS)
    with ExitStack() as stack:
        front = database = stack.enter_context(Postgres())
        if way == "pgbouncer":
            program("pgbouncer")
            front = stack.enter_context(PgBouncer(database))
        line = stack.enter_context(Line(front))
        service = stack.enter_context(Service(database, line, tmp_path, until, lease=2))
        service.wait_for_work()
        for fault in random.Random(seed).sample(FAULTS, len(FAULTS)):
            fault(service)
            service.wait_for_work()
        service.finish()
        with make(database.url()) as aware:
            stored = []
            for user in USERS:
                state = aware.engine.reader.lookup.page_for(user).state
                stored += (codes := CODES.value(state, user))
                assert {code.partition("/")[0] for code in codes} <= {user}
            sold = SOLD.value(aware.state)

    remedies = [each.split() for each in read(tmp_path / "remedies")]
    amiss = {
        "lost": set(read(tmp_path / "flushed")) - set(stored),
        "counted twice": repeated(stored),
        "shared count is off by": sold - len(stored),
        "wrong turns": read(tmp_path / "wrong"),
        "remedies run twice": repeated(key for key, _ in remedies),
    }
    assert {name: each for name, each in amiss.items() if each} == {}
    assert len({host for _, host in remedies}) > 1
