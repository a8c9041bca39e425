"""The names that the manual shows. To drop one is a break, which needs a step in the changelog."""

from importlib import import_module

import pytest

SHOWN = {
    "": """Advice Awareness Briefing BriefingData Config ErrorReader InvalidEvent Investigation Job
        MemorySystem Poll Recollection Section Status StoreError Turn connect events strip""",
    ".cli": "main",
    ".client": "ClientStatus",
    ".events": """Affect AgentActivity AlertAcknowledged AlertEscalated AlertRaised AlertResolved
        AlertSilenced BackendHealth Baseline Commitment CommitmentCancelled CommitmentDue Configured
        DepartureAdvised DepartureCleared Device Event EventsDropped Fact FilesStatus FilesTouched
        GitStatus Goal GpuLoad Heartbeat InnerLife Insight Interrupt InterruptCleared
        InvestigationFinished InvestigationStarted JobFinished JobStarted LocalTime LocalWeather
        Memory Note Orchestrator Pain PlaceHabits Problem ProblemCleared ProcessHealth ProcessLoad
        Remediation RemedyApproved RemedyFinished RemedyProposed RemedyStarted Routines RuleChecked
        Scheduler ServiceHealth SourceFailed SourcePolled SystemLoad Task TestsRan Tick
        TurnCommitted UserErased UserMessage decode encode""",
    ".fleet": "SECTIONS",
    ".integrations.common": "MissingUser wrap",
    ".integrations.langchain": "AwarenessMiddleware as_investigator",
    ".integrations.openai_agents": "AwarenessRunner as_investigator",
    ".integrations.pydantic_ai": "AwarenessCapability as_investigator",
    ".scenarios": "ScenarioError recorded_turns replay",
    ".server": "create_app",
    ".state": "State fold",
    ".state.snapshot": "dump_state",
    ".testing": "ManualClock Simulation any_event event_sequences scenario_tests",
}


@pytest.mark.parametrize("path", SHOWN)
def test_each_name_is_where_the_manual_says(path):
    module = import_module(f"ambient_awareness{path}")
    assert [name for name in SHOWN[path].split() if not hasattr(module, name)] == []
