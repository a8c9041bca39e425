"""Time, settings, sources, news and users, which every other subject builds on."""
