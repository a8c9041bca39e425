"""An aggregator's cost for each host, and its read, with simulated hosts on a real NATS server."""

import asyncio
import multiprocessing
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ambient_awareness import Awareness, events
from ambient_awareness.actors.fleet import link
from ambient_awareness.actors.fleet.hosts import HostProblem, HostSummary
from ambient_awareness.config.tables import Nats
from benchmarks.measuring import Row, per_call

_TICK = 5.0  # Six times the default pace, with each host's summary at its own moment of the tick.
_TICKS = 2


def _simulate(settings: Nats, hosts: int) -> None:
    async def publish() -> None:
        client, _ = await link.connect(settings)
        start = time.monotonic()
        for number in range(hosts * (_TICKS + 1)):
            await asyncio.sleep(start + number * _TICK / hosts - time.monotonic())
            problems = [HostProblem(key="ram", text="RAM is high")] * (number % hosts % 50 == 49)
            summary = HostSummary(
                host=f"h{number % hosts}", cpu=5, ram=50, problems=tuple(problems)
            )
            await client.publish(
                f"{settings.fleet}.hosts.{summary.host}.summary", events.encode(summary)
            )
        await client.drain()

    asyncio.run(publish())


def _measure(url: str, hosts: int, scratch: Path) -> tuple[float, Awareness]:
    """Seconds of CPU for one tick of the whole fleet, with a store, and the instance to read."""
    settings = Nats(url=url, fleet=f"fleet{hosts}")
    publisher = multiprocessing.get_context("spawn").Process(
        target=_simulate, args=[settings, hosts]
    )
    with Awareness(
        config={"sources": [], "nats": settings}, store=scratch / settings.fleet
    ) as aware:
        publisher.start()
        while "hosts" not in aware.state.custom or len(aware.state.custom["hosts"].hosts) < hosts:
            time.sleep(0.2)
        start = time.process_time()
        time.sleep(_TICKS * _TICK)
        cost = (time.process_time() - start) / _TICKS
        publisher.join()
    return cost, aware


def run(scratch: Path) -> Iterator[Row]:
    if not (
        program := shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin")
    ):
        print("fleet: skipped, as nats-server is not installed", file=sys.stderr)
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-js", "-a", "127.0.0.1", "-p", str(port), "-sd", str(scratch / "nats")]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr and any(b"Server is ready" in line for line in server.stderr)
            one, hundred, thousand = (
                _measure(f"nats://127.0.0.1:{port}", n, scratch) for n in (1, 100, 1000)
            )
        finally:
            server.terminate()
    yield Row("CPU for one tick of 1,000 hosts", thousand[0], "of 100 hosts", hundred[0], 10)
    # The two alternate, so that a busy spell on the machine falls on both.
    both = thousand[1], one[1]
    rounds = [[per_call("aware.briefing().text", aware=each) for each in both] for _ in range(15)]
    many, few = map(min, zip(*rounds, strict=True))
    yield Row("the read with 1,000 hosts", many, "with one", few, 1.2)
