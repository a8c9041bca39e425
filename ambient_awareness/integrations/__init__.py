"""One module for each agent framework. Each imports its framework only when it is imported."""
