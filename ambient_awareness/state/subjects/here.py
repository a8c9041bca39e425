"""The folder and the machine that each workspace is on."""

from ambient_awareness.state.subject import FieldsOf, Subject

SUBJECT = Subject("here")


class Fields(FieldsOf, subject=SUBJECT):
    pass
