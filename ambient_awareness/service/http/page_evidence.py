"""An alert's evidence for the live page: what `explain` gives, with no text cut to fit."""

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.renderers.escaping import legible_lines
from ambient_awareness.renderers.explaining import Part, evidence_parts
from ambient_awareness.scenarios.pages.rows import Row, both_ends
from ambient_awareness.state.alerts.problems import Alert


def evidence_rows(aware: Awareness, alert: Alert, user: str) -> list[Row]:
    """A private alert has what its owner would be told, and a shared one what `user` would."""
    view = aware.briefing(alert.user or user, "full").reading.view
    own, *others = evidence_parts(view, [alert], "")
    is_whole_in_its_row = both_ends(alert.text) == alert.text
    text = Part("The whole problem", "" if is_whole_in_its_row else alert.text)
    parts = [each for each in (text, Part("Reported with it", own.body)) if each.body]
    return [
        # Titles are made for a model, to which a bracket could begin a tag.
        {"title": each.title.replace("&lt;", "<"), "body": legible_lines(each.body)}
        for each in (*parts, *others)
    ]
