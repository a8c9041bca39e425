"""A listener costs nothing until an event is for it."""

import asyncio

from ambient_awareness import events
from ambient_awareness.renderers.profiles import PROFILES, Audience
from ambient_awareness.service.http import feed as feeds
from ambient_awareness.state import State


def test_only_those_who_may_see_an_event_are_woken_and_the_rest_have_no_gap(monkeypatch):
    feed, reads = feeds.Feed(State, lambda user: State(), lambda: 0), []

    async def at_once(read, listener):
        reads.append(listener.audience.user)
        return read(listener)

    monkeypatch.setattr(feeds, "run_in_threadpool", at_once)

    async def passes():
        for _ in range(10):
            await asyncio.sleep(0)

    async def main():
        waiting = {}
        for user, profile in {"dana": "full", "lee": "full", "kim": "customer"}.items():
            frames = feed.frames(feed.position(None), Audience(user, PROFILES[profile]))
            await anext(frames)
            waiting[user] = asyncio.ensure_future(anext(frames))
        await passes()
        reads.clear()
        feed.hear(events.Note(text="own", user="dana"))
        await passes()
        assert b"own" in waiting["dana"].result()
        for _ in range(feeds.BACKLOG + 1):
            feed.hear(events.Note(text="more", user="dana"))
        feed.hear(events.Note(text="shared"))
        await passes()
        assert reads == ["dana", "lee"]
        assert waiting["lee"].result().count(b"data: ") == 1
        assert b"shared" in waiting["lee"].result()

    asyncio.run(main())
    assert not feed._listeners
