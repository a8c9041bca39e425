"""What the live page and the page of a recording share, and the latter. See `docs/operating.md`."""
