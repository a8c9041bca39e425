"""The systems that `incidents` breaks and `calm` leaves healthy."""
