"""Numbers with no more digits than their uncertainty supports."""

import math

# An uncertainty keeps two digits where they are below this, and else one.
TWO_DIGITS_BELOW = 35


def significant(value: float, digits: int = 3) -> str:
    """A number with no known uncertainty. Empty for NaN."""
    if math.isnan(value):
        return ""
    if 10**digits <= abs(value) + 0.5 < 1e9:
        return f"{float(f'{value:.{digits}g}'):,.0f}"
    return f"{value:.{digits}g}".replace("inf", "∞")


def to_error(value: float, error: float) -> str:
    """A value, down to the last digit that is kept of its error."""
    if not (0 < error < math.inf and math.isfinite(value)):
        return significant(value)
    decimals = 1 - math.floor(math.log10(error))
    decimals -= error * 10.0**decimals >= TWO_DIGITS_BELOW
    if decimals > 7 or abs(value) >= 1e9:
        return significant(value, max(1, decimals + 1 + math.floor(math.log10(abs(value) or error))))
    return f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"


def with_error(value: float, error: float) -> str:
    """'0.79 ± 0.04'"""
    return to_error(value, error) + (f" ± {to_error(error, error)}" if error > 0 and not math.isnan(value) else "")


def rounded(value: float, lower: float, upper: float) -> tuple[str, str, str]:
    """A value and the ends of its interval, which are empty if it has none."""
    if not upper > lower:
        return significant(value), "", ""
    if 0 < 10 * lower < upper:
        # The uncertainty is a factor, so one place of decimals cannot serve both ends.
        return significant(value, 2), significant(lower, 2), significant(upper, 2)
    error = (upper - lower) / 2
    return to_error(value, error), to_error(lower, error), to_error(upper, error)


def duration(seconds: float, lower: float = math.nan, upper: float = math.nan) -> str:
    """'0.71 ms (0.62 to 0.79)', or two digits where there is no interval."""
    scale, unit = (1000, "ms") if seconds < 0.1 else (1, "s")
    if not upper > lower:
        return f"{significant(scale * seconds, 2)} {unit}"
    return with_bounds(scale * seconds, scale * lower, scale * upper, unit)


def with_bounds(value: float, lower: float, upper: float, unit: str = "") -> str:
    """'21 s (17 to 26)'"""
    middle, low, high = rounded(value, lower, upper)
    return f"{middle} {unit}".rstrip() + (f" ({low} to {high})" if low else "")
