"""Typed events and their JSON codec."""

from ambient_awareness.events.affect import Affect
from ambient_awareness.events.agents import AgentActivity
from ambient_awareness.events.alerts import (
    AlertEscalated,
    AlertRaised,
    AlertResolved,
    InvestigationFinished,
    InvestigationStarted,
)
from ambient_awareness.events.backends import BackendHealth
from ambient_awareness.events.base import Event, InvalidEvent
from ambient_awareness.events.baseline import Baseline
from ambient_awareness.events.clock import Tick
from ambient_awareness.events.codec import decode, encode
from ambient_awareness.events.commitments import Commitment, CommitmentCancelled
from ambient_awareness.events.facts import Fact
from ambient_awareness.events.files import FilesStatus, FilesTouched
from ambient_awareness.events.git import GitStatus
from ambient_awareness.events.goals import Goal
from ambient_awareness.events.gpu import GpuLoad
from ambient_awareness.events.inner import InnerLife
from ambient_awareness.events.insights import Insight
from ambient_awareness.events.interrupts import Interrupt, InterruptCleared
from ambient_awareness.events.jobs import JobFinished, JobStarted
from ambient_awareness.events.location import (
    DepartureAdvised,
    DepartureCleared,
    LocalWeather,
    PlaceHabits,
)
from ambient_awareness.events.memory import Memory
from ambient_awareness.events.news import EventsDropped, Note
from ambient_awareness.events.pain import Pain
from ambient_awareness.events.presence import Device, Heartbeat, LocalTime
from ambient_awareness.events.problems import Problem, ProblemCleared
from ambient_awareness.events.processes import ProcessHealth, ProcessLoad
from ambient_awareness.events.remedies import (
    Remediation,
    RemedyApproved,
    RemedyFinished,
    RemedyProposed,
    RemedyStarted,
)
from ambient_awareness.events.rules import RuleChecked
from ambient_awareness.events.scheduler import Routines, Scheduler
from ambient_awareness.events.settings import Configured
from ambient_awareness.events.silences import AlertAcknowledged, AlertSilenced
from ambient_awareness.events.sources import SourceFailed, SourcePolled
from ambient_awareness.events.system import Orchestrator, ServiceHealth, SystemLoad
from ambient_awareness.events.tasks import Task
from ambient_awareness.events.tests import TestsRan
from ambient_awareness.events.turns import TurnCommitted, UserMessage
from ambient_awareness.events.users import UserErased

__all__ = [
    "Affect",
    "AgentActivity",
    "AlertAcknowledged",
    "AlertEscalated",
    "AlertRaised",
    "AlertResolved",
    "AlertSilenced",
    "BackendHealth",
    "Baseline",
    "Commitment",
    "CommitmentCancelled",
    "Configured",
    "DepartureAdvised",
    "DepartureCleared",
    "Device",
    "Event",
    "EventsDropped",
    "Fact",
    "FilesStatus",
    "FilesTouched",
    "GitStatus",
    "Goal",
    "GpuLoad",
    "Heartbeat",
    "InnerLife",
    "Insight",
    "Interrupt",
    "InterruptCleared",
    "InvalidEvent",
    "InvestigationFinished",
    "InvestigationStarted",
    "JobFinished",
    "JobStarted",
    "LocalTime",
    "LocalWeather",
    "Memory",
    "Note",
    "Orchestrator",
    "Pain",
    "PlaceHabits",
    "Problem",
    "ProblemCleared",
    "ProcessHealth",
    "ProcessLoad",
    "Remediation",
    "RemedyApproved",
    "RemedyFinished",
    "RemedyProposed",
    "RemedyStarted",
    "Routines",
    "RuleChecked",
    "Scheduler",
    "ServiceHealth",
    "SourceFailed",
    "SourcePolled",
    "SystemLoad",
    "Task",
    "TestsRan",
    "Tick",
    "TurnCommitted",
    "UserErased",
    "UserMessage",
    "decode",
    "encode",
]
