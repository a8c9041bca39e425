"""Long runs and floods, which must stay bounded."""
