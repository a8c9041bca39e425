"""Turns, blocks and marks, and the one decision of what is worth telling."""
