"""Sending escalations to a person."""

OUTBOX_FILE = "webhook.json"
