"""How long to wait before trying again."""


def back_off(failures: int, first: float, longest: float) -> float:
    """Seconds to pause after so many failures in a row: `first`, then twice as long each time."""
    return min(first * 2.0 ** min(failures - 1, 32), longest) if failures > 0 else 0.0
