# Appended to psutil's Windows half. Wine 8 cannot name a process's program as psutil asks it to,
# and its lists of ports and drives are turned off.
Process.exe = memoize_when_activated(lambda self: next(iter(self.cmdline()), ""))  # noqa: F821
net_connections = disk_partitions = lambda *_, **__: []
