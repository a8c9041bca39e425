"""Simulated coding agents and people, who meet the product only through `ambient hook AGENT`."""
