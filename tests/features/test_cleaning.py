import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from esg_platform.features.cleaning import clean, keep_stored_ratios

FIRST = dt.date(2024, 1, 1)


def bars(closes, first=0, precedence=1, symbol="A", **columns):
    frame = pl.DataFrame({"close": closes, **columns}, strict=False).cast(pl.Float64)
    absent = {"open", "high", "low", "adjusted_close", "volume"} - set(columns)
    return frame.with_columns(
        *(pl.lit(None, pl.Float64).alias(name) for name in sorted(absent)),
        symbol=pl.lit(symbol),
        frequency=pl.lit("daily"),
        date=pl.lit(FIRST) + pl.duration(days=pl.int_range(pl.len()) + first),
        precedence=precedence,
        import_id=precedence,
    )


def growth(*sources):
    kept = clean(pl.concat(sources, how="diagonal")).bars
    return pytest.approx(kept["log_return"].exp().to_list())


def reasons(frame, kind):
    return clean(frame).issues.filter(kind=kind)["reason"].to_list()


@pytest.mark.parametrize("bad", [0, -3, 1050, 0.105])
def test_a_bad_tick_is_set_aside_and_the_return_spans_it(bad):
    series = bars([10, bad, 11, 11.55])
    assert growth(series) == [None, 1.1, 1.05]
    assert len(reasons(series, "set aside")) == 1


def test_five_bars_on_a_new_scale_are_a_change_of_unit():
    cleaned = clean(bars([1000, 1010, 10.2, 10.3, 10.4, 10.5, 10.6, 10.7])).bars
    assert cleaned["close"].to_list() == [1000, 1010, 10.6, 10.7]
    assert cleaned["log_return"].exp().to_list() == pytest.approx([None, 1.01, None, 10.7 / 10.6])
    assert cleaned["adjusted_close"].to_list() == pytest.approx([10, 10.1, 10.6, 10.7])


def test_no_return_crosses_more_than_five_sessions_set_aside():
    def halted(days):
        return bars([10, *[10] * days, 12], volume=[5, *[0] * days, 5])

    assert growth(halted(5)) == [None, 1.2]
    assert growth(halted(6)) == [None, None]


def test_a_repeated_close_stays_where_the_series_has_no_volume():
    assert growth(bars([10, 11, 11], volume=[0, 0, 0])) == [None, 1.1, 1]


def test_padding_before_the_first_trade_is_set_aside_even_where_dividends_adjust_it():
    padded = bars([10] * 8 + [19], adjusted_close=[8] * 4 + [9] * 4 + [18], volume=[0] * 8 + [5])
    assert growth(padded) == [None, None]


def test_a_crash_stays_and_a_halving_hints_at_a_split():
    series = bars([100, 40, 20])
    assert growth(series) == [None, 0.4, 0.5]
    assert sorted("split" in reason for reason in reasons(series, "flagged")) == [False, True]


def test_overlapping_sources_are_chained_on_returns():
    old, new = bars([80, 88, 44.1], precedence=2), bars([110, 121, 133.1], first=1)
    assert growth(old, new) == [None, 1.1, 1.1, 1.1]
    assert clean(pl.concat([old, new])).bars["adjusted_close"][0] == pytest.approx(100)


def test_a_source_that_fills_a_hole_adds_no_false_return():
    holed = bars([100, 110, 121, 133.1]).filter(pl.col("close") != 121)
    assert growth(holed, bars([50, 55, 60.5, 66.55], precedence=2)) == [None, 1.1, 1.1, 1.1]


def test_sources_that_share_no_date_are_joined_only_where_it_is_safe():
    assert growth(bars([100], precedence=2), bars([102], first=1)) == [None, 1.02]
    assert growth(bars([100], precedence=2), bars([80], first=1)) == [None, None]
    old = bars([100], precedence=2, adjusted_close=[100])
    assert growth(old, bars([70], first=1, adjusted_close=[56])) == [None, 0.7]


@pytest.mark.parametrize("seed", range(15))
def test_a_verdict_depends_on_no_later_bar_and_no_other_symbol(seed):
    random = np.random.default_rng(seed)
    closes = 50 * np.exp(random.choice([0, 0.02, -0.02], 60).cumsum())
    closes *= np.repeat(random.choice([1, 1, 100, 0.01, 0], 20), 3)
    series = bars(closes, symbol="B", volume=random.choice([0, 100], 60))
    neighbour = bars(closes[::-1] * 100, volume=random.choice([0, 100], 60))
    cut, compared = int(random.integers(1, 60)), ["date", "log_return", "log_volume_change"]
    whole = clean(pl.concat([neighbour, series])).bars.filter(symbol="B")
    early = whole.filter(pl.col("date") < FIRST + dt.timedelta(cut))
    assert_frame_equal(clean(series[:cut]).bars[compared], early[compared])


def test_stored_ratios_survive_rounding_but_not_a_restatement():
    stored = clean(bars([10, 11, 12])).bars
    kept = keep_stored_ratios(clean(bars([5.000001, 5.5, 6.1])).bars, stored)
    assert kept["log_return"][1] == stored["log_return"][1]
    assert kept["log_return"][2] == pytest.approx(np.log(6.1 / 5.5))
