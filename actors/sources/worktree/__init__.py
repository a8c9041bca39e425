"""What the sources and the watcher share to read a working tree: git's files and rules."""
