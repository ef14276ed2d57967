"""Whether a feature of numbers is the time of a series: 2024, 202401, 20240131 or week 7."""

import re

import numpy as np

from nearfit_core.base.arrays import FloatArray
from nearfit_core.design.signature import Feature

FIRST_YEAR, LAST_YEAR = 1500, 2200
LEAST_PERIODS = 10
# The whole name, since year_built and cooking_time describe a row and do not place it.
_TIME_NAME = re.compile(r"(?i)year|yr|quarter|month|week|day|date|period|time(stamp)?")


def counts_periods(feature: Feature, values: FloatArray) -> bool:
    """A series has as many rows in each period, at even steps. A year of building has neither."""
    is_named, unit = bool(_TIME_NAME.fullmatch(feature.name)), _unit_of_year(feature)
    if feature.levels is not None or not (is_named or unit):
        return False
    values = values[~np.isnan(values)]
    is_in_order = (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all()
    if not (is_named or is_in_order):
        return False
    periods, counts = np.unique(values, return_counts=True)
    if len(periods) < LEAST_PERIODS or np.mean(counts == np.median(counts)) < 0.9:
        return False
    steps = np.diff(periods)
    # Weekends, and the ends of months and years, make some steps longer.
    is_even = np.mean(np.abs(steps / np.median(steps) - 1) < 0.15) >= 2 / 3
    if unit and _are_in_calendar(periods, unit):
        if unit == 1:
            return bool(is_even and (is_named or np.median(steps) == 1))
        return bool(is_even or is_in_order)
    # Months 1 to 12 that come round again are seasons.
    return bool(is_named and is_even and np.median(counts) == 1)


def _unit_of_year(feature: Feature) -> int | None:
    """1 if its range is that of YYYY, 100 of YYYYMM, and 10,000 of YYYYMMDD."""
    for unit in (1, 100, 10_000):
        if FIRST_YEAR * unit <= feature.minimum <= feature.maximum < LAST_YEAR * unit:
            return unit
    return None


def _are_in_calendar(periods: FloatArray, unit: int) -> bool:
    if unit == 1:
        return not (periods % 1).any()
    months, days = (periods % 100, 1) if unit == 100 else divmod(periods % unit, 100)
    return bool(np.isin(months, range(1, 13)).all() and np.isin(days, range(1, 32)).all())
