"""5,000 pods on a real API server: the briefing's size, and what following them costs."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import psutil

from ambient_awareness.config.loading import Config
from benchmarks.measuring import Row, timed
from tests.rigs.cluster import NAMESPACE, Cluster, crashing, deployment, pod, running, service

_WORKLOADS, _REPLICAS = 500, 10
_QUIET_S, _CHURN_S, _CHURN_RATE = 60, 20, 50
# It answers each line with the tokens of its briefing, the troubles and the healthy workloads.
_OURS = """
import json, sys
from ambient_awareness import Awareness
from ambient_awareness.renderers.tokens import count_tokens
config = {"sources": ["kubernetes", "changes"], "changes": {}} | json.loads(sys.argv[1])
aware = Awareness(config=config).start()
for _ in sys.stdin:
    roster = aware.state.workloads
    counts = (len(roster.troubles) + roster.more, roster.healthy) if roster else (0, 0)
    print(count_tokens(aware.briefing(profile="ops").text), *counts, flush=True)
"""


class _Instance:
    def __init__(self, home: Path, config: dict) -> None:
        command = [sys.executable, "-c", _OURS, json.dumps(config)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = psutil.Popen(command, text=True, env={"HOME": str(home)}, **pipes)

    def tokens_at(self, troubles: int, healthy: int) -> int:
        deadline = time.monotonic() + 120
        while True:
            print(file=self.process.stdin, flush=True)
            tokens, *counts = map(int, self.process.stdout.readline().split())
            if counts == [troubles, healthy]:
                return tokens
            assert time.monotonic() < deadline, counts
            time.sleep(0.1)

    def cpu(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def share(self, what: str, work, target: float | None = None) -> Row:
        before, seconds = self.cpu(), timed(work)
        return Row(what, self.cpu() - before, "the time that passed", seconds, target)


def _fill(cluster: Cluster, number: int) -> list[dict]:
    """The controllers would only slow this down, so the pods are made as they would make them."""
    name = f"app-{number}"
    env = [{"name": f"SETTING_{each}", "value": f"value-{each}"} for each in range(10)]
    container = {"env": env, "resources": {"limits": {"memory": "256Mi"}}}
    cluster.create(deployment(name, replicas=_REPLICAS, **container))
    cluster.create(service(name))
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name}-5d9c", "uid": name}
    metadata = {"generateName": f"{name}-5d9c-", "ownerReferences": [owner | {"controller": True}]}
    metadata["labels"] = {"app": name, "pod-template-hash": "5d9c"}
    made = pod(name, **container) | {"metadata": metadata}
    return [cluster.play(cluster.create(made), running(since=3600)) for _ in range(_REPLICAS)]


def _churn(cluster: Cluster, pods: list[dict]) -> None:
    began, turns = time.monotonic(), cycle(pods)
    for number in range(_CHURN_S * _CHURN_RATE):
        time.sleep(max(0, began + number / _CHURN_RATE - time.monotonic()))
        cluster.play(next(turns), running(since=number))


def _list_all(cluster: Cluster) -> None:
    cluster.request("GET", f"/api/v1/namespaces/{NAMESPACE}/pods")


def run(scratch: Path) -> Iterator[Row]:
    if not shutil.which("kube-apiserver"):
        print("kubernetes: skipped, as kube-apiserver is not installed", file=sys.stderr)
        return
    ceiling = Config().max_tokens
    with Cluster(scratch / "cluster") as cluster, ThreadPoolExecutor(4) as pool:
        groups = list(pool.map(lambda number: _fill(cluster, number), range(_WORKLOADS)))
        listing = timed(lambda: _list_all(cluster))
        bare = _Instance(scratch, {})
        with bare.process:
            bare.tokens_at(0, 0)
            bare_cpu, bare_memory = bare.cpu(), bare.process.memory_info().rss / 2**20
        ours = _Instance(scratch, {"kubernetes": cluster.table()})
        with ours.process:
            start = timed(lambda: ours.tokens_at(0, _WORKLOADS))
            yield Row("5,000 pods: from launch to a briefing", start, "listing the pods", listing)
            yield Row("its CPU time", ours.cpu(), "with no source", bare_cpu)
            memory = ours.process.memory_info().rss / 2**20
            yield Row("its memory", memory, "with no source", bare_memory, unit="MiB")
            tokens = ours.tokens_at(0, _WORKLOADS)
            yield Row("the briefing, all healthy", tokens, "the ceiling", ceiling, 1, "tokens")
            yield ours.share("CPU when quiet", lambda: time.sleep(_QUIET_S), 0.02)
            pods = [each for group in groups for each in group]
            what = f"CPU at {_CHURN_RATE} pod updates a second"
            yield ours.share(what, lambda: _churn(cluster, pods))

            log = "Traceback (most recent call last):\nKeyError: 'currency'\n"
            list(pool.map(lambda each: cluster.play(each, crashing(), log=log), pods[:2000]))
            tokens = ours.tokens_at(200, _WORKLOADS - 200)
            yield Row("the briefing, 2,000 crashing", tokens, "the ceiling", ceiling, 1, "tokens")
            yield ours.share("CPU when quiet, with those", lambda: time.sleep(_QUIET_S), 0.02)
