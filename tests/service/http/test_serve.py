import os

import httpx
import pytest


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs signals and file modes")
def test_sigterm_ends_streams_flushes_and_takes_the_address_away(server, make):
    assert server.url.startswith("http://127.0.0.1:")
    assert {(server.store / name).stat().st_mode & 0o777 for name in ("server", "token")} == {0o600}
    headers = {"Authorization": f"Bearer {server.token}"}
    with (
        httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=20) as http,
        http.stream("GET", "/events") as response,
    ):
        http.post("/events", json={"kind": "note", "text": "lunch"})
        server.process.terminate()
        response.read()  # Raises when the response is cut off.
    assert server.process.wait(20) == 0
    assert not (server.store / "server").exists()
    assert "lunch" in make(store=server.store, clock=None).start().briefing().text


@pytest.mark.slow
def test_emit_to_a_server_names_an_unknown_kind(server, ambient):
    done = ambient("emit", "--store", server.store, "notte", "text=lunch")
    assert done.returncode == 2 and "unknown kind 'notte'" in done.stderr


@pytest.mark.slow
def test_what_was_accepted_survives_a_kill(server, make):
    headers = {"Authorization": f"Bearer {server.token}"}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=20) as http:
        for number in range(5):
            posted = {"kind": "fact", "name": f"Fact {number}", "text": "so"}
            assert http.post("/events", json=posted).status_code == 202
        server.process.kill()
    server.process.wait(20)
    assert len(make(store=server.store, clock=None).start().state.facts) == 5


@pytest.mark.slow
@pytest.mark.parametrize("taken", ["port", "store"])
def test_what_is_in_use_is_one_line_and_leaves_the_first_server_findable(server, ambient, taken):
    port = server.url.rpartition(":")[2] if taken == "port" else 0
    result = ambient("serve", "--port", port, "--store", server.store)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    assert (server.store / "server").read_text().strip() == server.url
