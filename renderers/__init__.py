"""State to text, JSON, the telemetry block and changes. Pure: time is an argument."""
