"""Which review comments are in resolved threads. Only the GraphQL API tells."""

from contextlib import suppress

from ambient_awareness.actors.sources.forge.api import MAX_PAGES, Api, ForgeError

QUERY = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { isResolved comments(first: 100) { nodes { fullDatabaseId } } }
      }
    }
  }
}"""


def resolved_comments(api: Api, repository: str, number: int) -> set[int] | None:
    """Their ids, or `None` when that cannot be told."""
    owner, name = repository.split("/")
    ids: set[int] = set()
    after = None
    # An error comes as a 200 with nulls in place of what was asked for.
    with suppress(ForgeError, LookupError, TypeError, ValueError):
        for _ in range(MAX_PAGES if api.has_token else 0):
            data = api.query(QUERY, owner=owner, name=name, number=number, after=after)
            threads = data["repository"]["pullRequest"]["reviewThreads"]
            for thread in threads["nodes"]:
                if thread["isResolved"]:
                    ids |= {int(each["fullDatabaseId"]) for each in thread["comments"]["nodes"]}
            if not threads["pageInfo"]["hasNextPage"]:
                return ids
            after = threads["pageInfo"]["endCursor"]
    return None
