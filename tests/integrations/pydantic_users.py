"""Naming a run's user to Pydantic AI, whose older releases have no `user_id`."""

from pydantic_ai import RunContext

_HAS_USER_ID = hasattr(RunContext, "user_id")

CAPABILITY_OPTIONS = {} if _HAS_USER_ID else {"user": lambda context: context.deps}


def run_options(user):
    return {"user_id": user} if _HAS_USER_ID else {"deps": user}
