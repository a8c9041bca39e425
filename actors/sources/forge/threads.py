"""Which review threads are resolved, and where the others are. Only the GraphQL API tells."""

from contextlib import suppress
from typing import NamedTuple

from ambient_awareness.actors.sources.forge.api import MAX_PAGES, Api, ForgeError

QUERY = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          isResolved isOutdated diffSide line
          comments(first: 100) { nodes { fullDatabaseId } }
        }
      }
    }
  }
}"""


class Threads(NamedTuple):
    """By the ids of their comments. `lines` are in the files as they are pushed."""

    resolved: set[int]
    lines: dict[int, int]


def read_threads(api: Api, repository: str, number: int) -> Threads | None:
    """`None` when they cannot be read."""
    owner, name = repository.split("/")
    found = Threads(set(), {})
    after = None
    # An error comes as a 200 with nulls in place of what was asked for.
    with suppress(ForgeError, LookupError, TypeError, ValueError):
        for _ in range(MAX_PAGES if api.has_token else 0):
            data = api.query(QUERY, owner=owner, name=name, number=number, after=after)
            threads = data["repository"]["pullRequest"]["reviewThreads"]
            for thread in threads["nodes"]:
                ids = {int(each["fullDatabaseId"]) for each in thread["comments"]["nodes"]}
                if thread["isResolved"]:
                    found.resolved.update(ids)
                # A line on the left of the diff is one of the base.
                elif thread["line"] and thread["diffSide"] == "RIGHT" and not thread["isOutdated"]:
                    found.lines.update(dict.fromkeys(ids, int(thread["line"])))
            if not threads["pageInfo"]["hasNextPage"]:
                return found
            after = threads["pageInfo"]["endCursor"]
    return None
