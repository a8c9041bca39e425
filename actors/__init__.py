"""The threads of a live loop: the aggregator, alerts, jobs, sources, storage and memory."""
