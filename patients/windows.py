"""Statistics over slices of readings.

Each slice is summed on its own. Running totals would be faster for long windows, but their
rounding depends on other patients' readings, and a live alert must see the same value.
"""

import numba
import numpy as np

from patients.data import Floats, Integers

MIN, MAX, MEAN, SD, SKEW, SLOPE = range(6)


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def summarise(
    statistic: int, value: Floats, key: Integers, start: Integers, end: Integers
) -> Floats:
    """One result for each slice `start:end`; NaN where it has too few readings."""
    result = np.full(len(start), np.nan)
    for at in range(len(start)):
        first, last = start[at], end[at]
        count = last - first
        if count == 0:
            continue
        low, high, total, total_steps = np.inf, -np.inf, 0.0, 0.0
        for i in range(first, last):
            low, high = min(low, value[i]), max(high, value[i])
            total += value[i]
            total_steps += key[i] - key[first]
        mean = total / count
        if statistic <= MEAN:
            result[at] = low if statistic == MIN else high if statistic == MAX else mean
            continue
        squares = cubes = products = step_squares = 0.0
        for i in range(first, last):
            deviation, step = value[i] - mean, key[i] - key[first] - total_steps / count
            squares += deviation**2
            cubes += deviation**3
            products += deviation * step
            step_squares += step**2
        if statistic == SD and count > 1:
            result[at] = np.sqrt(squares / (count - 1))
        elif statistic == SKEW and count > 2 and high > low:
            # The adjusted Fisher-Pearson coefficient, as in pandas and Excel.
            result[at] = count * np.sqrt(count - 1) / (count - 2) * cubes / squares**1.5
        elif statistic == SLOPE and step_squares > 0:
            result[at] = products / step_squares
    return result


def warm_up() -> None:
    """Load the compiled code, or compile it."""
    nothing = np.empty(0, np.int64)
    summarise(MIN, np.empty(0), nothing, nothing, nothing)
