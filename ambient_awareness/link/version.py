"""This release. Processes that differ in it do not work together."""

__version__ = "0.3.0"
