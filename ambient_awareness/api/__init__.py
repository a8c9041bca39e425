"""`Awareness` and the client, behind one interface."""
