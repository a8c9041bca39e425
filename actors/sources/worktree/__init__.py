"""What the git source, the files source and the watcher all need to read a working tree."""
