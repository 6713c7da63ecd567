"""Round values along an axis, and how numbers are written in plots."""

import math
import re


def round_values(low: float, high: float, log: bool, most: int, whole: bool = False) -> list[tuple[float, str]]:
    """About `most` of them, with their labels. On a `log` axis, the ends are given as powers of ten."""
    if log and high - low > 1:
        stride = math.ceil((high - low) / most)
        powers = range(math.floor(low / stride) * stride, math.floor(high) + 1, stride)
        steps = (1, 2, 5) if 3 * (high - low) <= most else (1, 3) if high - low < 2 and stride == 1 else (1,)
        values = [float(f"{step}e{power}") for power in powers for step in steps]
        values = [value for value in values if value and low <= math.log10(value) <= high]
        if len(values) < 2 and most < 6:
            return round_values(low, high, log, most + 1, whole)
        return [(value, number(value)) for value in values]
    first, last = (10 ** min(end, 307) if log else end for end in (low, high))
    least = max((last - first) / most, whole)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(digit * power for digit in (1, 2, 5, 10, 20) if digit * power >= least)
    values = [count * step for count in range(math.ceil(first / step), math.floor(last / step) + 1)]
    if len(values) < 2 and most < 6 and step > whole:
        return round_values(low, high, log, most + 1, whole)
    digits = max(5, math.ceil(math.log10(max(abs(first), abs(last)) / step)) + 1)
    return [(value, number(value, digits)) for value in values]


def number(value: float, digits: int = 5) -> str:
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value + 0.0:.{digits}g}").replace("-", "−")
