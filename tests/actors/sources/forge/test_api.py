import pytest

from ambient_awareness.actors.sources.forge.api import Api, ForgeError, Quota
from ambient_awareness.config.tables import Forge
from ambient_awareness.events.base import Record


def test_one_bad_answer_is_no_failure_and_two_are(serve):
    server = serve()
    server.routes["/thing"] = 200, "{}"
    api = Api(Forge(url=server.url), Quota(), lambda: 0)

    class Thing(Record):
        name: str = ""

    api.one("/thing", Thing)
    server.next = [502]
    assert api.one("/thing", Thing) == Thing()
    server.next = [502, 502]
    with pytest.raises(ForgeError, match="HTTP 502"):
        api.one("/thing", Thing)
