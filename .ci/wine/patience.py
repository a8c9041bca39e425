"""Lengthens the product's waits in the processes that tests start under Wine.

There each use of a file is a call to Wine's server, so on a busy machine imports alone may take
longer than a hook is allowed. `patience` in tests/conftest.py does the same in its own process.
"""

import os
from importlib.machinery import SourceFileLoader

CHANGES = {
    "hooks.deadline": "SECONDS = 55",
    "link.daemon": "_START_WAIT = 45; Daemon.__init__.__kwdefaults__['wait'] = 20",
    "actors.runtime.loop": "POLL_WAIT = 20",
    "actors.sources.watching.pacer": "ALLOWANCE_S = 20",
    "actors.sources.watching.source": "WatchedSource.behind_after = 20",
    "coding.environments": "PATIENCE = 20",
    "service.local_pass": "one_pass.__wrapped__.__defaults__ = (None, 20, unattended)",
    "service.daemon.arrivals": "PATIENCE = 12",
    "service.daemon.process": "_OVERDUE, _STUCK_AFTER = 20, 40",
}


def load(loader, module, usual=SourceFileLoader.exec_module):
    usual(loader, module)
    exec(CHANGES.get(module.__name__.removeprefix("ambient_awareness."), ""), vars(module))


if "WINE_PATIENCE" in os.environ:
    SourceFileLoader.exec_module = load
