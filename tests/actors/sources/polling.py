"""Polls a source with no loop around it."""

from ambient_awareness.actors.sources.base import Context, Reason


def poll(source, reason="forced", **context):
    return list(source.poll(Context(reason=Reason[reason.upper()], **context)))
