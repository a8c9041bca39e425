"""What goes wrong, and what is done about it."""
