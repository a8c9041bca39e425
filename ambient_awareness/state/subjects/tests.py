"""The latest test results of each workspace."""

from ambient_awareness.state.subject import FieldsOf, Subject

SUBJECT = Subject("tests", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    pass
