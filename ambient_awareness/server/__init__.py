"""The loop over HTTP."""
