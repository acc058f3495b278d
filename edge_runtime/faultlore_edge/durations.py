"""Lengths of time, in words."""


def duration(seconds: float) -> str:
    """
    >>> [duration(seconds) for seconds in (0.2, 119, 3600, 200_000)]
    ['0.2 s', '119 s', '60 min', '2.3 days']
    """
    units = ("days", 86400), ("h", 3600), ("min", 60)
    unit, size = next((pair for pair in units if seconds >= 2 * pair[1]), ("s", 1))
    return f"{seconds / size:{'.2g' if seconds < 10 * size else '.0f'}} {unit}"
