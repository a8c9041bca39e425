"""The loop that is measured, in a process of its own, so that it can be another release."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def watch(desk: Any, config: dict[str, Any]) -> Iterator[Callable[[str], Any]]:
    """Gives a function that asks the loop one of the questions in `main`."""
    # The CPU is busy with the benchmark itself.
    config = {"profile": "ops", "rules": {"cpu": {"enabled": False}}} | config
    command = [desk.ambient.with_name("python"), "-P", __file__, json.dumps(config)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=desk.home, env=desk.env, **pipes) as process:

        def ask(question: str) -> Any:
            print(question, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        try:
            yield ask
        finally:
            process.kill()


def _as_in_0_2(config: dict[str, Any], checkout: Path) -> list[Any]:
    """Its example plug-in follows one file, so it gets all the logs in one, and a wide pattern."""
    for table in ("containers", "kubernetes", "alertmanager", "changes"):
        config.pop(table, None)
    if not config.pop("logs", None):
        return []
    sys.path.append(str(checkout / "examples/log-errors"))
    from ambient_log_errors import section

    with open("all.log", "w") as merged:
        subprocess.Popen(["tail", "-qFn0", *Path("log").glob("*.log")], stdout=merged)
    pattern = r'ERROR|SEVERE|"error"|\w(Error|Exception):|^Error:'
    return [section({"path": "all.log", "pattern": pattern, "every": 1, "burst": 50})]


def main(config: dict[str, Any]) -> None:
    import ambient_awareness
    from ambient_awareness import Awareness, events

    port, is_old = config.pop("webhook_port", None), not hasattr(Awareness, "explain")
    extensions = _as_in_0_2(config, Path(ambient_awareness.__file__).parents[1]) if is_old else []
    workspace = "shop" if Path("shop").exists() else None
    aware, handed, raised = Awareness(workspace, config=config, extensions=extensions), [], []
    aware.subscribe(events.AlertRaised, lambda alert: raised.append(f"{alert.key}: {alert.text}"))

    @aware.investigator()
    def look(case: Any) -> None:
        handed.append(f"{case.briefing.text}\n{getattr(case, 'evidence', '')}")

    def evidence() -> str:
        """On the first of the worst alerts. With no `explain`, all there is is the briefing."""
        alerts = aware.briefing(profile="ops").data["alerts"]
        worst = min(alerts, key=lambda alert: alert["severity"] != "critical", default=None)
        return "" if not worst else aware.briefing().text if is_old else aware.explain(worst["key"])

    if port:
        import uvicorn

        from ambient_awareness.server import create_app

        app = create_app(aware, token="token-of-the-benchmark")
        options = {"port": port, "log_level": "error"}
        threading.Thread(target=uvicorn.run, args=[app], kwargs=options, daemon=True).start()
    aware.start(timeout=20)
    with aware.turn("Watch the shop.", human=False) as turn:
        answers = {
            "briefing": lambda: aware.briefing(profile="ops").data,
            "evidence": evidence,
            "handed": lambda: handed,
            "raised": lambda: raised,
            "update": turn.update,
        }
        for question in sys.stdin:
            print(json.dumps(answers[question.strip()]()), flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
