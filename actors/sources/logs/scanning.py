"""Finding the few lines that may tell of an error, with no loop over the others."""

from ambient_awareness.events.terminal import as_shown

# In lower case. Each line that `plain`, `structured`, `traces` or `builds` begins with has one.
_HINTS = (
    *(b"err", b"eror", b"fata", b"ftl", b"panic", b"exception", b"traceback", b"crit", b"severe"),
    *(b"emerg", b"alert", b"fail", b" 50", b":50", b"=50", b'level":6', b'level": 6', b" # "),
    *(b"\ne0", b"\ne1", b"\nf0", b"\nf1", b"___ ", "●".encode(), b"segmentation fault"),
    *(b"no space left", b"out of memory", b"core dumped", b"command not found", b"killed"),
    *(b"already in use", b"permission denied", b"connection refused", b"too many open"),
    b"read-only file",
)


def cleaned(data: bytes) -> bytes:
    """As a terminal would show it. Truncating a file under its writer leaves zeros in it."""
    if b"\0" in data:
        data = data.replace(b"\0", b"")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    if b"\x1b" in data or b"\r" in data or b"\b" in data:
        data = as_shown(data.decode(errors="replace")).encode()
    return data


def candidates(data: bytes, more: tuple[bytes, ...] = ()) -> list[int]:
    """Where those lines start, from the last to the first."""
    lowered, starts = b"\n" + data.lower(), set()
    for hint in _HINTS + more:
        at = lowered.find(hint)
        while at >= 0:
            starts.add(lowered.rfind(b"\n", 0, at + 1))
            at = lowered.find(b"\n", at + 1)
            at = at if at < 0 else lowered.find(hint, at)
    return sorted(starts, reverse=True)
