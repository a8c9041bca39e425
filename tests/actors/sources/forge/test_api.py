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


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://productionresultssa3.blob.core.windows.net/actions-results/a?sig=1", True),
        ("https://pipelines.actions.githubusercontent.com/a", True),
        ("https://git.example.invalid/_services/pipelines/a", True),
        ("http://pipelines.actions.githubusercontent.com/a", False),
        ("https://a.blob.core.windows.net.example.invalid/a", False),
        ("https://a.blob.core.windows.net@example.invalid/a", False),
        ("https://example.invalid/a.blob.core.windows.net/", False),
        ("https://git.example.invalid:8443/a", False),
    ],
)
def test_where_a_log_may_be(url, expected):
    api = Api(Forge(url="https://git.example.invalid/api/v3"), Quota(), lambda: 0)
    assert api.may_hold_logs(url) is expected
