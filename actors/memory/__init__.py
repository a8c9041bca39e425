"""What was said, kept and searched off the turn path, and the jobs that work on it."""
