"""What the actors run on: threads, queues, timers, and the guards around foreign code."""
