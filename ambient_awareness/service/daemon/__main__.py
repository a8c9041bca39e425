"""`python -m ambient_awareness.service.daemon`, as `link.daemon` starts it."""

import sys

from ambient_awareness.service.daemon.process import Process

if __name__ == "__main__":
    store, project, config, lock, listener = sys.argv[1:]
    sys.setswitchinterval(0.001)  # A hook's answer must not wait long behind the store's writer.
    Process(store, project, config or None, int(lock), int(listener)).run()
