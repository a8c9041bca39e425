"""What each workspace can run, and what is wrong with its environment."""

from ambient_awareness.state.subject import FieldsOf, Subject

SUBJECT = Subject("project", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    pass
