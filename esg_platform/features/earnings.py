"""Finds each firm's reporting calendar in its bars, and the chance of a report in the days ahead.

Reports come about every 13 weeks, mostly on the same weekday as a year before, and show as a day
of unusual volume and a gap. Past reports give a prior for each coming weekday. The recent days then
update it: a report that has just happened is not still to come, and a late one is ever more likely.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from esg_platform.features.arrays import Array, decayed_sums

# In weekdays, so that 260 is 52 weeks whatever the holidays.
ECHOES = {65: 0.12, 130: 0.08, 195: 0.08, 260: 0.45, 520: 0.17, 780: 0.1}
SLIPS = {0: 0.46, 1: 0.07, 2: 0.025, 3: 0.015, 4: 0.025, 5: 0.115, 6: 0.015, 7: 0.005}
SLIP = max(SLIPS)
REACH = 30  # a report is the day that stands out most within this many weekdays either side
BEHIND, AHEAD = 40, 25  # one quarter around the origin
UNSCHEDULED = 0.03 / 65
SHARPNESS, THRESHOLD = 3.0, 1.2
FADING, MEMORY = 0.998, 1000


def report_outlook(
    dates: NDArray[np.datetime64], evidence: Array, surprise: Array, horizons: Sequence[int]
) -> Array:
    """For one symbol: the chance of a report within each horizon, that today was one, and the
    usual `surprise` of its reports."""
    day = np.busday_count(dates[0], dates)
    length = day[-1] + 1
    odds, size = np.zeros(length + REACH), np.zeros(length)
    # A weekend's bar shares the next weekday's place, which must not tell it of that day.
    on_weekday = np.is_busday(dates)
    odds[day[on_weekday]] = np.exp(SHARPNESS * (evidence[on_weekday] - THRESHOLD))
    size[day[on_weekday]] = surprise[on_weekday]
    was_report = odds[:length] / (_trailing_sum(odds, 2 * REACH + 1)[REACH:] + 0.5)

    slipped = np.convolve(was_report, [SLIPS[abs(slip)] for slip in range(-SLIP, SLIP + 1)])
    prior = np.full(length + AHEAD, UNSCHEDULED)
    for echo, weight in ECHOES.items():
        later = prior[echo - SLIP :]
        later += weight * slipped[: len(later)]
    happened = prior[:length] * odds[:length]
    total = _trailing_sum(happened, BEHIND) + _trailing_sum(prior, AHEAD)[AHEAD:] + 0.02
    chances = [_trailing_sum(prior, days)[days : days + length] / total for days in horizons]

    usual = (_remembered(was_report * size) + 2) / (_remembered(was_report) + 1)
    outlook = np.column_stack([*chances, happened / total, usual])
    return outlook[np.maximum(day - ~on_weekday, 0)]


def _trailing_sum(values: Array, count: int) -> Array:
    return np.convolve(values, np.ones(count))[: len(values)]


def _remembered(values: Array) -> Array:
    """A fading sum over MEMORY days, which ends before those that are still within reach."""
    sums = decayed_sums(np.concatenate([np.zeros(REACH + MEMORY), values]), FADING)
    return (sums[MEMORY:] - FADING**MEMORY * sums[:-MEMORY])[: len(values)]
