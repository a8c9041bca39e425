"""The settings of the run, and what is registered with it."""

from dataclasses import field

from ambient_awareness.events import Configured
from ambient_awareness.events.alerts import Investigator, Remedy
from ambient_awareness.events.core import Settings
from ambient_awareness.events.frozen import evolve
from ambient_awareness.state.subject import FieldsOf, State, Subject

SUBJECT = Subject("settings")


class Fields(FieldsOf, subject=SUBJECT):
    settings: Settings = field(default_factory=Settings)
    machine_zone: str = "UTC"
    investigators: tuple[Investigator, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    follows_fleet: bool = False
    # Set while a recording of 0.1.0 plays. Its turns name news by number, so it must make no news
    # that it did not make then, and its events count in the order of the file.
    is_first_release: bool = False


@SUBJECT.folds(Configured)
def _settings(state: State, event: Configured, at: float) -> State:
    return evolve(
        state,
        settings=event.settings,
        machine_zone=event.machine_zone,
        investigators=event.investigators,
        remedies=event.remedies,
        follows_fleet=event.follows_fleet,
        is_first_release=event.run is None,
    )
