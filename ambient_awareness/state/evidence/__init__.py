"""The subjects that say why something is broken."""
