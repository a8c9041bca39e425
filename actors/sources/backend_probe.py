"""Asking one backend how it is, in the way that its kind of server answers."""

import json
import time
from codecs import BOM_UTF8
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ambient_awareness.actors.runtime.http import Client
from ambient_awareness.config.tables import Backend
from ambient_awareness.events import BackendHealth
from ambient_awareness.state.machine.backends import models_failed

_ROUTES = {"vllm": "/health", "llama.cpp": "/health", "ollama": "/api/version"}
_MAX_REPLY = 1 << 20
_MAX_MODELS = 256
_BOTH_TRIES_S = 28.0  # After 30 s, a poll counts as hung.


class _Down(Exception):
    """With the reason, in our own words."""


def health_url(backend: Backend) -> str:
    """The URL may be the server's root, the base that a client is given, or the route itself."""
    if backend.kind == "url":
        return backend.url
    if backend.kind != "openai":
        return _under_root(backend, _ROUTES[backend.kind])
    parts = urlsplit(backend.url)
    base = parts.path.rstrip("/").removesuffix("/models") or "/v1"
    return parts._replace(path=f"{base}/models").geturl()


def _under_root(backend: Backend, route: str) -> str:
    parts = urlsplit(backend.url)
    path = parts.path.rstrip("/").removesuffix(_ROUTES.get(backend.kind, "/models"))
    return parts._replace(path=path.removesuffix("/v1") + route).geturl()


class Probe:
    """One poll's questions to one backend. `before` is its last report in this run."""

    def __init__(self, name: str, backend: Backend, before: BackendHealth | None) -> None:
        self._name, self._backend, self._before = name, backend, before
        self.client = Client(backend.api_key_env, keep=0 if backend.kind == "url" else _MAX_REPLY)
        self._deadline = 0.0

    def run(self, pause: float) -> BackendHealth:
        """A backend that was not down already is down only when a second try fails too."""
        end, timeout = time.monotonic() + _BOTH_TRIES_S, self._backend.timeout
        report = self._try(timeout)
        if report.ok or (self._before and not self._before.ok):
            return report
        if self.client.aborted.wait(pause if self._before else 0):  # A start does not wait.
            return report
        return self._try(min(timeout, end - time.monotonic()))

    def _try(self, timeout: float) -> BackendHealth:
        self._deadline, is_llm = time.monotonic() + timeout, self._backend.kind != "url"
        try:
            failed = _failed_among(self._models())
        except _Down as reason:
            return BackendHealth(name=self._name, ok=False, detail=str(reason), is_llm=is_llm)
        return BackendHealth(name=self._name, ok=True, is_llm=is_llm, failed_models=failed)

    def _models(self) -> list[dict[str, Any]] | None:
        """Those that it lists, or `None` when it does not say."""
        backend = self._backend
        reply = self._get(health_url(backend))
        if reply is None or backend.kind == "vllm":
            return None
        if backend.kind == "ollama":
            return _listed(self._get(_under_root(backend, "/api/tags"), is_extra=True), "models")
        if backend.kind == "llama.cpp":  # As a router it is healthy, whatever its models do.
            return _listed(self._get(_under_root(backend, "/v1/models"), is_extra=True), "data")
        models = _listed(reply, "data")
        if models is None and isinstance(reply, dict) and reply.get("error"):
            raise _Down("it answers with an error, not with its models")
        # These two list a model that is still loading, or whose engine has died.
        if models and all(each.get("owned_by") in ("vllm", "llamacpp") for each in models):
            self._get(_under_root(backend, "/health"), is_extra=True)
        return models

    def _get(self, url: str, *, is_extra: bool = False) -> Any:
        """The reply's JSON, if any. A proxy may well refuse a route that `is_extra`."""
        status, detail, _, body = self.client.request(url, self._deadline - time.monotonic())
        if is_extra and 300 <= status < 500:
            return None
        # A page that redirects is served; a health route that does is the wrong address.
        if not 200 <= status < (400 if self._backend.kind == "url" else 300):
            raise _Down(detail)
        if not is_extra and body.removeprefix(BOM_UTF8).lstrip().startswith(b"<"):
            raise _Down("a web page answers there, not a model server")
        with suppress(ValueError, RecursionError):
            return json.loads(body)
        return None


def _listed(reply: Any, key: str) -> list[dict[str, Any]] | None:
    if not isinstance(reply, dict) or key not in reply:
        return None
    models = reply[key] or []  # Ollama writes an empty list as null.
    is_list = isinstance(models, list) and all(isinstance(each, dict) for each in models)
    return models if is_list else None


def _failed_among(models: list[dict[str, Any]] | None) -> tuple[str, ...]:
    """Raises `_Down` when no model is left to serve."""
    if models is None:
        return ()
    failed = sorted(
        str(each.get("id") or "").strip() or "unnamed"
        for each in models
        if isinstance(status := each.get("status"), dict) and status.get("failed") is True
    )
    if len(failed) == len(models):
        raise _Down(models_failed(failed) if failed else "it has no model")
    return tuple(failed[:_MAX_MODELS])
