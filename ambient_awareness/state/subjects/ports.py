"""What listens in each workspace."""

from ambient_awareness.state.subject import FieldsOf, Subject

SUBJECT = Subject("ports", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    pass
