"""The client of a loop that is shared over HTTP."""
