"""An alert's evidence for the live page: what `explain` gives, with no text cut to fit."""

import math

from ambient_awareness.api.awareness import Awareness
from ambient_awareness.renderers.escaping import legible_lines
from ambient_awareness.renderers.explaining import Part, evidence_parts
from ambient_awareness.scenarios.pages.rows import ADVICE_SHOWN, Row, both_ends
from ambient_awareness.state.alerts.problems import Alert


def evidence_rows(aware: Awareness, alert: Alert, user: str) -> list[Row]:
    """A private alert has what its owner would be told, and a shared one what `user` would."""
    view = aware.briefing(alert.user or user, "full").reading.view
    own, *others = evidence_parts(view, [alert], "", room=math.inf)
    text, advice = alert.text, alert.recommendation or ""
    unseen = [  # What its row has in full is not repeated.
        Part("The whole problem", "" if both_ends(text) == text else text),
        Part("The whole advice", "" if both_ends(advice, ADVICE_SHOWN) == advice else advice),
        Part("Reported with it", own.body),
    ]
    parts = [each for each in unseen if each.body]
    return [
        # Titles are made for a model, to which a bracket could begin a tag.
        {"title": each.title.replace("&lt;", "<"), "body": legible_lines(each.body)}
        for each in (*parts, *others)
    ]
