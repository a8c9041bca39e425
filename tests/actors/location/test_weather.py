import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ambient_awareness import Awareness, events

REPLY = {
    "latitude": 35.875,
    "longitude": 14.5,
    "current_units": {"time": "iso8601", "temperature_2m": "°C", "weather_code": "wmo code"},
    "current": {"time": "2026-03-02T08:00", "temperature_2m": 17.6, "weather_code": 61},
}


class Forecast(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.next.pop() if self.server.next else self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.reply).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def service():
    with HTTPServer(("127.0.0.1", 0), Forecast) as server:
        server.asked, server.status, server.reply = [], 200, REPLY
        server.next = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def visit(service, **options):
    url = f"http://127.0.0.1:{service.server_port}/v1/forecast"
    with Awareness(config={"sources": [], "weather": url}, **options) as aware:
        aware.emit({"kind": "heartbeat", "user": "dana", "lat": 35.8989, "lon": 14.5146})
        aware.flush()
        aware.tick()
        aware.tick()
    return aware


def test_the_service_learns_only_the_area_and_only_that_user_hears_back(service, tmp_path):
    aware = visit(service, store=tmp_path)
    assert service.asked == [
        "/v1/forecast?latitude=35.9&longitude=14.5&current=temperature_2m,weather_code"
    ]
    assert "Weather: 18°C, rain" in aware.briefing("dana").text
    assert "Weather" not in aware.briefing("eli").text
    with Awareness(config={"sources": []}, store=tmp_path) as restarted:
        assert "Weather: 18°C, rain" in restarted.briefing("dana").text


@pytest.mark.parametrize(
    ("status", "reply", "error"),
    [
        (400, {"error": True, "reason": "Given: 35.9"}, "HTTP 400"),
        (200, {"current": {"temperature_2m": "35.9"}}, "not an Open-Meteo reply"),
        (200, [], "not an Open-Meteo reply"),
    ],
)
def test_a_bad_reply_is_named_in_our_words_and_not_retried_at_once(service, status, reply, error):
    service.status, service.reply = status, reply
    assert visit(service).status()["sources"]["location:weather"]["error"] == error
    assert len(service.asked) == 1


@pytest.mark.parametrize("restarts", [False, True])
def test_one_bad_answer_after_a_good_one_is_no_failure(service, make, restarts):
    aware = make(config={"weather": f"http://127.0.0.1:{service.server_port}"}).start()
    for lat, statuses in ((35.9, []), (48.1, [502])):
        service.next = statuses
        aware.emit({"kind": "heartbeat", "user": "dana", "lat": lat, "lon": 14.5})
        aware.flush()
        aware.tick()
        if restarts and not statuses:
            aware.stop()
            aware.start()
    assert (len(service.asked), aware.status()["sources"]["location:weather"]["error"]) == (3, None)


def at(user, lat=35.9):
    return events.Heartbeat(user=user, lat=lat, lon=14.5)


def config_for(service, **more):
    return {"weather": f"http://127.0.0.1:{service.server_port}", "jobs": []} | more


@pytest.mark.slow
def test_a_user_who_is_put_away_has_the_latest_weather(service, make, any_store, clock, until):
    config = config_for(service, max_users=2, tick_seconds=600, stale_seconds=1800)
    aware, users = make(config=config, store=any_store).start(), [f"u{n}" for n in range(8)]

    def all_hear(words):
        aware.tick()
        until(lambda: aware.flush() and len(aware.state.users) <= 2)
        return all(f"Weather: {words}" in aware.briefing(user).text for user in users)

    for user in users:
        aware.emit(at(user))
    assert all_hear("18°C, rain") and all_hear("18°C, rain")
    service.reply = {"current": {"temperature_2m": 3, "weather_code": 71}}
    clock.advance(1800)
    assert all_hear("3°C, snow") and len(service.asked) == 2


def test_the_weather_of_a_place_that_was_left_is_not_shown(service, make, tmp_path):
    aware = make(config=config_for(service), store=tmp_path).start()
    aware.emit(at("dana"))
    aware.tick()
    assert "Weather: 18°C" in aware.briefing("dana").text
    service.status = 500
    aware.emit(at("dana", lat=48.1))
    aware.tick()
    assert "18°C" not in aware.briefing("dana").text


@pytest.mark.slow
def test_areas_beyond_one_polls_requests_are_asked_for_by_the_next(service, make, any_store, clock):
    aware = make(config=config_for(service), store=any_store).start()
    for number in range(10):
        aware.emit(at(f"u{number}", lat=40 + number))
    assert aware.flush()
    clock.advance(120)
    assert aware.flush() and len(service.asked) == 10
    assert all("Weather: 18°C" in aware.briefing(f"u{n}").text for n in range(10))


@pytest.mark.slow
def test_only_the_leader_asks_and_then_its_heir(service, make, database, clock, until):
    config = config_for(service, tick_seconds=600, stale_seconds=1800)
    leader, other = (make(config=config, store=database).start() for _ in range(2))
    other.emit(at("dana"))
    until(lambda: other.tick() or leader.tick() or "18°C" in other.briefing("dana").text)
    assert len(service.asked) == 1
    other.stop()
    heir = make(config=config, store=database).start()
    leader.stop()
    until(heir.engine.wiring.leads)
    service.reply = {"current": {"temperature_2m": 3}}
    clock.advance(1800)
    until(lambda: heir.tick() or "Weather: 3°C" in heir.briefing("dana").text)
    assert len(service.asked) == 2
