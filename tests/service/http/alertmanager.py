"""A real Alertmanager on the loopback interface."""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta

import httpx

from tests.programs import program


class Alertmanager:
    def __init__(self, folder, until):
        self._path = program("prometheus-alertmanager", "alertmanager")
        self._folder, self._until = folder, until
        self._address = "127.0.0.1:0"  # Any port that is free, and after a restart the same.
        self._configure([])

    def _configure(self, webhooks):
        route = {"receiver": "ambient", "group_wait": "0s", "group_interval": "1s"}
        config = {
            "route": route | {"routes": [{"receiver": "others", "matchers": ["team=others"]}]},
            "receivers": [{"name": "ambient", "webhook_configs": webhooks}, {"name": "others"}],
            "inhibit_rules": [
                {"source_matchers": ["alertname=Cause"], "target_matchers": ["alertname=Effect"]}
            ],
        }
        (self._folder / "alertmanager.yml").write_text(json.dumps(config))

    def start(self):
        log = self._folder / "alertmanager.log"
        command = [self._path, "--config.file=alertmanager.yml", "--storage.path=data"]
        command += [f"--web.listen-address={self._address}", "--cluster.listen-address="]

        def address():
            assert self._process.poll() is None, log.read_text()
            return re.search(r"Listening on.*?(127\.0\.0\.1:[1-9]\d*)\s", log.read_text())

        with log.open("w") as output:
            self._process = subprocess.Popen(command, stderr=output, cwd=self._folder)
        self._address = self._until(address)[1]
        self.url = f"http://{self._address}"

    def kill(self):
        self._process.kill()
        self._process.wait()

    def ask(self, method, path, body=None):
        answer = httpx.request(method, self.url + path, json=body, trust_env=False, timeout=20)
        answer.raise_for_status()
        return answer

    def post_to(self, http):
        login = {"authorization": {"credentials": "secret"}}
        self._configure([{"url": f"{http.base_url}alertmanager", "http_config": login}])
        self.ask("POST", "/-/reload")

    def fire(self, *alerts):
        self.ask("POST", "/api/v2/alerts", alerts)

    def silence(self, name):
        """For an hour. Returns the function that ends it early."""
        now = datetime.now(UTC)
        body = {"startsAt": now.isoformat(), "endsAt": (now + timedelta(hours=1)).isoformat()}
        body |= {"createdBy": "ann", "comment": "planned"}
        body["matchers"] = [{"name": "alertname", "value": name, "isRegex": False}]
        id = self.ask("POST", "/api/v2/silences", body).json()["silenceID"]
        return lambda: self.ask("DELETE", f"/api/v2/silence/{id}")
