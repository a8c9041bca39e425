"""Readers of what test runners print. Each takes plain, non-empty lines, and yields `Result`s.

A test is named as the `tests` source names it, so that the two can be merged.
"""
