"""Short forms of counts, money and times, for narrow columns."""

import math
from collections.abc import Callable


def amount(count: float) -> str:
    """At most four characters: 950, 1.2k, 48k, 3.4M."""
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.{int(count < size * 9.95)}f}{unit}"
    return f"{count:.0f}"


def dollar_range(low: float, high: float) -> str:
    """Rounded outwards, to the cent or from $10 to the dollar: $0.04-0.95, $4.39-96."""
    if high < 0.01:
        return "<$0.01"

    def rounded(usd: float, to_whole: Callable[[float], int]) -> str:
        return f"{to_whole(usd):,}" if usd >= 10 else f"{to_whole(round(100 * usd, 6)) / 100:.2f}"

    return f"${rounded(low, math.floor)}-{rounded(high, math.ceil)}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "?"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
