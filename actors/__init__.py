"""The threads of a live loop: sources, clock, aggregator, alerts and subscribers."""
