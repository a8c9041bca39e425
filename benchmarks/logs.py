"""Reading logs with 1% errors from a file, against drain3; memory; and time to the briefing."""

import json
import random
import statistics
import time
import tracemalloc
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig

from ambient_awareness import Awareness
from ambient_awareness.actors.sources.base import Context
from ambient_awareness.actors.sources.builtin import Surroundings
from ambient_awareness.actors.sources.logs.source import LogsSource
from ambient_awareness.config.loading import load_config
from benchmarks.measuring import Row

ENTRIES = 20_000
TRACEBACK = """Traceback (most recent call last):
  File "/srv/venv/lib/python3.12/site-packages/flask/app.py", line 917, in dispatch_request
    return self.view_functions[rule.endpoint](**view_args)
  File "/srv/shop/pay.py", line 41, in charge
    currency = order["currency"]
KeyError: 'currency'"""
USUAL = ("GET /orders/{} took 12 ms", "cache hit for cart {}", "sent the receipt of order {}")
ERRORS = ("payment {} was declined", "timeout after 3000 ms for order {}", "cannot charge {}")


def _plain(at: str, level: str, words: str, id: str, stack: str) -> str:
    return f"{at} {level.upper()} [shop.api] {words} request={id}\n{stack}".strip()


def _json(at: str, level: str, words: str, id: str, stack: str) -> str:
    fields = {"time": at, "level": level, "logger": "shop.api", "msg": words, "request": id}
    return json.dumps(fields | ({"stack": stack} if stack else {}))


def _logfmt(at: str, level: str, words: str, id: str, stack: str) -> str:
    line = f'time={at} level={level} logger=shop.api msg="{words}" request={id}'
    return f"{line} stack={json.dumps(stack)}" if stack else line


def _log(form: Callable[..., str], seed: int = 0) -> str:
    chance, entries = random.Random(seed), []
    for number in range(ENTRIES):
        level, choices = ("info", USUAL) if number % 100 else ("error", ERRORS)
        words = chance.choice(choices).format(chance.randrange(10**6))
        at = f"2026-03-01T10:{number // 600:02}:{number // 10 % 60:02}.{number % 1000:03}Z"
        id = str(uuid.UUID(int=chance.getrandbits(128)))
        entries.append(form(at, level, words, id, TRACEBACK * words.startswith("cannot")))
    return "\n".join(entries) + "\n"


def _following(path: Path) -> Callable[[bytes], float]:
    """A function that adds to the log, and gives the processor time that reading it took."""
    path.touch()
    source = LogsSource(Surroundings(load_config({"logs": {"api": str(path)}}), [], []))
    list(source.poll(Context()))
    source.close()  # Only its thread ends, and the polls here take its place.

    def add(text: bytes) -> float:
        with path.open("ab") as file:
            file.write(text)
        began, count = time.thread_time(), 0
        for _ in range(1000):
            count += sum(e.count for report in source.poll(Context()) for e in report.errors)
            if count >= ENTRIES // 100:
                break
        assert count == ENTRIES // 100
        return time.thread_time() - began

    return add


def _drain(text: str) -> float:
    miner, began = TemplateMiner(config=TemplateMinerConfig()), time.thread_time()
    for line in text.splitlines():
        miner.add_log_message(line)
    return time.thread_time() - began


def _memory(path: Path) -> Row:
    add, peaks = _following(path), []
    texts = [_log(_plain, seed).encode() for seed in range(20)]
    tracemalloc.start()
    for text in texts:
        add(text)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1024)
    tracemalloc.stop()
    return Row("Peak memory over 400,000 lines", peaks[-1], "over 40,000", peaks[1], 1.1, "KiB")


def _latency(path: Path) -> Row:
    path.touch()
    waits = []
    with Awareness(config={"logs": {"api": str(path)}, "sources": ["logs"]}) as aware:
        aware.briefing(profile="ops")
        for name in ("price", "total", "amount", "country", "basket"):
            began = time.monotonic()
            with path.open("a") as file:
                file.write(TRACEBACK.replace("currency", name) + "\n")
            while name not in aware.briefing(profile="ops").text and time.monotonic() < began + 5:
                time.sleep(0.01)
            waits.append(time.monotonic() - began)
    return Row("From a traceback to the briefing, at worst", max(waits), "a second", 1, 1)


def run(scratch: Path) -> Iterator[Row]:
    for name, form in {"plain": _plain, "JSON": _json, "logfmt": _logfmt}.items():
        add, text = _following(scratch / f"{name}.log"), _log(form)
        pairs = [(add(text.encode()), _drain(text)) for _ in range(5)]
        ours, theirs = (statistics.median(each) / ENTRIES for each in zip(*pairs, strict=True))
        yield Row(f"A line of a {name} log with 1% errors", ours, "drain3", theirs, 1 / 5)
    yield _memory(scratch / "long.log")
    yield _latency(scratch / "live.log")
