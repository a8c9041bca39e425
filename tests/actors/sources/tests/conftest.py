import pytest


@pytest.fixture
def watch(make, git):
    """Starts an instance on the real clock, with the sources that the `Tests:` line needs."""

    def watch(**arguments):
        config = {"sources": ["files", "tests"], "profile": "coding", "watch_files": False}
        return make(git.path, config=config, clock=None, **arguments).start()

    return watch


@pytest.fixture
def look(line):
    """The `Tests:` line and the news of tests, without ages, as a turn hears them."""
    from tests.projects import ageless

    def look(aware):
        aware.tick()
        with aware.turn("Hello") as turn:
            news = (line(turn.context, "Since last chat") or "").split("; ")
            tests = ageless(line(turn.context, "Tests"))
            return tests, [each for each in news if each.startswith("tests")]

    return look
