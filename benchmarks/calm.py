"""What an on-call agent hears from systems that are healthy and noisy. It should hear nothing.

It runs in real time, with the default tick, and prints whatever is heard.

BENCHMARK_SECONDS  how long it runs, 3600 by default
"""

import itertools
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.incidents import can_run
from benchmarks.measuring import Row
from benchmarks.outages.sites import Containers, Shop, Workloads
from benchmarks.outages.watching import watch
from benchmarks.plays.desk import find_ambient, new_desk, show
from tests.rigs import cluster as k8s
from tests.rigs.engine import Engine

_RENAME = "for f in ~/log/api*.log; do mv $f $f.1; done; kill -USR1 $(pid api)"
_TRUNCATE = "cp ~/log/worker.log ~/log/worker.log.1; : >~/log/worker.log"


def routine(
    shop: Shop, containers: Containers, workloads: Workloads, pause: float
) -> Iterator[str]:
    """Does one ordinary thing at each step, and names it. A pod is ready after two pauses."""
    for number in itertools.count(1):
        shop.do(f"{_RENAME}; {_TRUNCATE}")
        yield "the logs were rotated"
        containers.once(f"backup{number}", *["--rm"] * (number % 2))
        yield "a container ran once"
        workloads.roll({"image": f"shop/api:1.5.{number}"})
        while workloads.start_pods("api", pause):
            pass
        yield "a rolling update"
        template = k8s.template(job := f"report{number}", spec={"restartPolicy": "Never"})
        workloads.create({"kind": "Job", "metadata": {"name": job}, "spec": {"template": template}})
        workloads.start_pods(job, pause)
        workloads.cluster.play(workloads.pods(job)[0], k8s.exited(0), phase="Succeeded")
        yield "a job ran"
        for replicas in (5, 2):
            workloads.patch("Deployment", "web", {"spec": {"replicas": replicas}})
            workloads.pods("web", replicas)
            workloads.start_pods("web", pause)
            yield f"a deployment was scaled to {replicas}"
        containers.release(f"1.5.{number}")
        containers.up("web", "work")
        yield "a container was replaced"
        shop.do("kill -HUP $(pid api); redis bgsave")
        yield "the app was reloaded, and Redis saved"


def run(scratch: Path) -> Iterator[Row]:
    if not can_run("calm", "processes containers kubernetes monitor"):
        return
    seconds = float(os.environ.get("BENCHMARK_SECONDS", 3600))
    heard: dict[str, list[str]] = {"news items": [], "problems": [], "mid-turn updates": []}
    with ExitStack() as stack:
        enter = stack.enter_context
        desk = enter(new_desk(scratch / "home", find_ambient(scratch)))
        shop = enter(Shop(desk).visited(0.5))
        shop.do("monitor 15s")
        containers = Containers(enter(Engine()), pause=2)
        workloads = Workloads(enter(k8s.Cluster(scratch / "cluster", controllers=True)), "calm")
        ask = enter(watch(desk, containers.config | workloads.config | shop.config))
        steps = routine(shop, containers, workloads, pause=min(10, seconds / 60))
        operator = enter(ThreadPoolExecutor(1))
        show("At the start", ask("briefing")["text"])
        start, doing, done = time.monotonic(), operator.submit(next, steps), 0
        while (now := time.monotonic() - start) < seconds:
            time.sleep(2)
            if doing.done() and now > (done + 1) * min(60, seconds / 10):
                show(f"{now:.0f} s: done: {doing.result()}")
                doing, done = operator.submit(next, steps), done + 1
            news, update = ask("briefing")["since_last_chat"], ask("update")
            for what, texts in {
                "news items": [each for each in news if each not in heard["news items"]],
                "problems": ask("raised")[len(heard["problems"]) :],
                "mid-turn updates": [update] if update else [],
            }.items():
                heard[what] += texts
                for text in texts:
                    print(f"{now:.0f} s, {what}: {text}", file=sys.stderr, flush=True)
        last = ask("briefing")
        show(f"At the end, after {doing.result()}", last["text"])
    if last["stale"]:  # Silence from a source that reads nothing proves nothing.
        raise RuntimeError(f"these sources did not work: {last['stale']}")
    for what, texts in heard.items():
        what = f"{what} in {seconds / 60:.0f} healthy minutes"
        yield Row(what, len(texts), "routine changes", done + 1, 0, "")
