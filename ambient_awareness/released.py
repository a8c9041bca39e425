"""The names that were built in as of 0.1.0, and so were never a host's to use. Never add to them.

A host's own event kind, section or source wins over any built-in one that is not named here, so
that a new subject cannot break a program that had taken its name first.
"""

KINDS = frozenset(
    """
    affect agent_activity alert_acknowledged alert_escalated alert_raised alert_resolved
    alert_silenced backend_health baseline commitment configured departure_advised
    departure_cleared device events_dropped files_status files_touched git_status goal gpu_load
    heartbeat inner_life insight interrupt interrupt_cleared investigation_finished
    investigation_started job_finished job_started local_time local_weather memory note
    orchestrator pain place_habits problem problem_cleared process_health process_load remediation
    remedy_approved remedy_finished remedy_proposed remedy_started routines rule_checked scheduler
    service_health source_failed source_polled system_load task tick turn_committed user_erased
    user_message
    """.split()  # noqa: SIM905
)
SECTIONS = frozenset(
    """
    alerts system user departure local_weather habits git files tasks insights processes affect
    inner scheduler routines goals agents gpu llm remediation baseline memory interrupts notes
    since_last_chat recent
    """.split()  # noqa: SIM905
)
SOURCES = frozenset({"system", "gpu", "processes", "backends", "git", "files", "nats"})
