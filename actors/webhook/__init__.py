"""Sending escalations to a person."""
