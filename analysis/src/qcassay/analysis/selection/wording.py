"""Numbers as a ranking's sentences and tables give them."""

_TIME_UNITS = (("years", 365.25 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def percent(share: float) -> str:
    """A whole percentage, with a decimal where that would hide a difference from none or all."""
    value = 100 * share
    if 0 < value < 0.05 or 99.95 <= value < 100:
        return "<0.1%" if value < 1 else ">99.9%"
    return f"{value:.0f}%" if 0.95 <= value < 99.05 else f"{round(value, 1):g}%"


def percent_range(ends: tuple[float, float]) -> str:
    """With as many decimals as it takes for the two ends to differ."""
    low, high = map(percent, ends)
    for decimals in range(1, 7):
        if low != high:
            break
        low, high = (f"{100 * end:.{decimals}f}%" for end in ends)
    return f"{low} to {high}"


def chance_with_range(chance: float, ends: tuple[float, float]) -> str:
    return f"{percent(chance)} ({percent_range(ends)})"


def cpu_time(seconds: float) -> str:
    unit, length = next((pair for pair in _TIME_UNITS if seconds >= 2 * pair[1]), _TIME_UNITS[-1])
    return f"{roughly(seconds / length)} CPU {unit}"


def three_digits(value: float) -> str:
    """With no exponent up to a million."""
    return f"{float(f'{value:.3g}'):g}"


def roughly(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
