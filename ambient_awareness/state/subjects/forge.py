"""The pull request of each workspace's branch."""

from ambient_awareness.state.subject import FieldsOf, Subject

SUBJECT = Subject("forge", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    pass
