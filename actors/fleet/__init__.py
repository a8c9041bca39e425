"""One briefing for many machines, over NATS JetStream."""
