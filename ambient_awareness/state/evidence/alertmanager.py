"""Prometheus Alertmanager. It needs no fields, as its source reports problems and silences."""

from ambient_awareness.state.subject import FieldsOf, Subject

SUBJECT = Subject("alertmanager", polled=True)


class Fields(FieldsOf, subject=SUBJECT):
    pass
