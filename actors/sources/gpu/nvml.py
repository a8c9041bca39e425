"""Calls to NVML that may fail, each at the cost of its own answer alone."""

import sys
from typing import Any

GIB = 2**30
_NOT_AVAILABLE = 2**64 - 1  # NVML's -1, in an unsigned field


def lacks_library() -> bool:
    """Whether NVML is surely absent. Its binding takes far longer to import than this to find."""
    if sys.platform == "win32" or "pynvml" in sys.modules:
        return False
    import ctypes

    try:
        ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return True
    return False


def ask(function: str, *arguments: object) -> Any:
    """NVML's answer, or None: the binding, the driver or the card may lack any one query."""
    import pynvml

    if (query := getattr(pynvml, function, None)) is None:
        return None
    try:
        return query(*arguments)
    # The second is for a driver without the `_v3` calls. The third is for a garbled name.
    except (pynvml.NVMLError, pynvml.NVMLLibraryMismatchError, UnicodeDecodeError):
        return None


def gib(size: int) -> float | None:
    return None if size == _NOT_AVAILABLE else round(size / GIB, 2)
