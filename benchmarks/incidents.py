"""In how many real incidents an on-call agent is told the cause.

They are in `outages/incidents.toml`. Each has a new, healthy system and a new loop. The briefing is
read once, a few ticks after the first alert, and whatever it says then is scored.

BENCHMARK_ONLY  plays those whose site or name has this text in it
BENCHMARK_WAIT  the seconds to wait for an alert, 15 by default
"""

import os
import re
import shutil
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from llama_models.llama3.tokenizer import Tokenizer

from benchmarks.measuring import Row
from benchmarks.outages.sites import Containers, Shop, Site, Workloads
from benchmarks.outages.watching import watch
from benchmarks.plays.desk import Desk, find_ambient, new_desk, show
from tests.rigs import engine
from tests.rigs.cluster import Cluster

BOOK = tomllib.loads((Path(__file__).parent / "outages/incidents.toml").read_text())
PROGRAMS = {
    "processes": ("redis-server", "node", "unshare", "setpriv"),
    "containers": engine.PROGRAMS,
    "kubernetes": ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"),
    "monitor": ("prometheus", "prometheus-alertmanager", "amtool"),
    "start_billing": ("javac",),
}
_AT_ONCE = {"processes": 2, "containers": 1, "kubernetes": 2}  # The containers share an engine.
_TICK, _HEALTHY_TICKS, _TICKS_TO_READ, _TOKENS = 1, 2, 4, 400


def run(scratch: Path) -> Iterator[Row]:
    ambient, only = find_ambient(scratch), os.environ.get("BENCHMARK_ONLY", "")
    chosen = [
        (site, name)
        for site in BOOK
        for name, incident in BOOK[site].items()
        if only in f"{site}: {name}" and can_run(name, f"{site} {incident.get('before')}")
    ]
    sites = {site for site, _ in chosen}

    def stage(number: int, site: str, name: str) -> Counter[str]:
        with new_desk(scratch / str(number), ambient) as desk:
            if site == "containers":
                return play(desk, Containers(podman), site, name)
            if site == "kubernetes":
                return play(desk, Workloads(cluster, f"shop{number}"), site, name)
            with Shop(desk).visited(0.05) as shop:
                return play(desk, shop, site, name)

    with ExitStack() as stack:
        if "containers" in sites:
            podman = stack.enter_context(engine.Engine())
        if "kubernetes" in sites:
            cluster = stack.enter_context(Cluster(scratch / "cluster", controllers=True))
        pools = {site: stack.enter_context(ThreadPoolExecutor(_AT_ONCE[site])) for site in sites}
        plays = [pools[each[0]].submit(stage, n, *each) for n, each in enumerate(chosen)]
    score = sum((each.result() for each in plays), Counter())
    if not (total := len(chosen)):
        return
    what = f"incidents whose cause is in an ops briefing of at most {_TOKENS} tokens"
    yield Row(what, score["briefing"], "all", total, None, "", 0.8)
    for site, count in Counter(site for site, _ in chosen).items():
        yield Row(f"those among {site}", score[site], "all", count, None, "")
    yield Row(
        "the cause is in the worst alert's evidence", score["evidence"], "all", total, None, "", 1
    )
    yield Row("the first investigator is handed it", score["handed"], "all", total, None, "")
    yield Row("an alert came before the incident", score["false alarm"], "all", total, 0, "")
    longest = max(each.result()["tokens"] for each in plays)
    yield Row("the longest of those briefings", longest, "the aim", _TOKENS, None, "tokens")


def can_run(name: str, needs: str) -> bool:
    programs = [each for need in PROGRAMS if need in needs for each in PROGRAMS[need]]
    missing = [each for each in programs if not shutil.which(each)]
    if "containers" in needs and os.geteuid():
        missing.append("root")
    if missing:
        print(f"Skipped, for want of {', '.join(missing)}: {name}", file=sys.stderr)
    return not missing


def play(desk: Desk, system: Site, site: str, name: str) -> Counter[str]:
    incident = BOOK[site][name]

    def has_cause(text: str) -> bool:
        return all(re.search(each, text, re.IGNORECASE) for each in incident["cause"])

    system.do(incident.get("before", ""))
    with watch(desk, system.config | {"tick_seconds": _TICK}) as ask:
        ask("raised")  # It answers once it has started.
        time.sleep(_HEALTHY_TICKS * _TICK)
        healthy, early, handed_early = ask("briefing")["text"], ask("raised"), ask("handed")
        if has_cause(healthy):
            raise RuntimeError(f"{name}: the cause's words are in a healthy briefing: {healthy}")
        system.do(incident["steps"])
        deadline = time.monotonic() + float(os.environ.get("BENCHMARK_WAIT", 15))
        while ask("raised") == early and time.monotonic() < deadline:
            time.sleep(0.2)
        time.sleep(_TICKS_TO_READ * _TICK)
        briefing, evidence = ask("briefing")["text"], ask("evidence")
        handed = "".join(ask("handed")[len(handed_early) :][:1])
    tokens = len(Tokenizer.get_instance().encode(briefing, bos=False, eos=False))
    is_told = has_cause(briefing) and tokens <= _TOKENS
    marks = {"briefing": is_told, "evidence": has_cause(evidence), "handed": has_cause(handed)}
    verdict = ", ".join(f"{key} {'yes' if mark else 'NO'}" for key, mark in marks.items())
    alarms = [f"(before the incident) {each}" for each in early]
    show(f"{site}: {name}: {verdict}, {tokens} tokens", *alarms, briefing, "(evidence)", evidence)
    return Counter(marks | {site: is_told, "false alarm": bool(early), "tokens": tokens})
