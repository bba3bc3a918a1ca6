"""What the pooled volatility models read.

Nearly every input is relative to `usual_variance`, a slow mean of the symbol's own, so that one
model serves all symbols. An input's name is its driver, two underscores, and a detail.
"""

import math

import numpy as np
import polars as pl

from esg_platform.features.daily import VARIANCE_FLOOR
from esg_platform.features.earnings import report_outlook
from esg_platform.features.indicators import MONTH, SESSIONS_PER_YEAR

SLOW = 120  # half-life, in sessions
TYPICAL_VARIANCE = 0.06 / SESSIONS_PER_YEAR
TYPICAL_VIX = 18
# Inputs whose means over the market are inputs too.
MARKET_WIDE = [
    "recent_volatility__range_0.5", "recent_volatility__range_2", "recent_volatility__range_6",
    "recent_volatility__range_20", "recent_volatility__squares_6", "recent_volatility__gaps",
    "returns__1", "returns__5", "returns__21", "returns__63", "volume__3", "long_run__history",
]  # fmt: skip

usual, square, reported = pl.col("usual_variance"), pl.col("realised_variance"), pl.col("reported")


def volatility_inputs(days: pl.DataFrame, horizons: tuple[int, ...]) -> pl.DataFrame:
    """For rows of features.daily, sorted by symbol and date. Early rows have NULLs."""
    days = _with_reports(_standardised(days), horizons)
    inputs = _own_inputs(horizons) | _common_inputs()
    rows = days.select("session", usual, **{name: e.cast(pl.Float32) for name, e in inputs.items()})
    market = {
        f"market__{name.replace('__', '_')}": _market_mean(pl.col(name)) for name in MARKET_WIDE
    }
    return rows.with_columns(**market).drop("session")


def _each(values: pl.Expr) -> pl.Expr:
    return values.over("series", mapping_strategy="explode")


def _smooth(values: pl.Expr, half_life: float, fewest: int = 1) -> pl.Expr:
    mean = values.ewm_mean(half_life=half_life, ignore_nulls=True, min_samples=fewest)
    return _each(mean.forward_fill())


def _market_mean(values: pl.Expr) -> pl.Expr:
    return values.mean().over("session")


def _standardised(days: pl.DataFrame) -> pl.DataFrame:
    session_range, gap, volume = pl.col("range"), pl.col("gap"), pl.col("log_volume")
    return (
        days.with_columns(
            series=pl.col("symbol").rle_id().set_sorted(),
            session=pl.struct("market", "date").hash(),
            range=pl.coalesce("garman_klass_variance", square),
            gap=pl.col("overnight_return").fill_null(0),
        )
        .with_columns(
            usual_variance=_smooth((square + session_range + gap**2) / 2, SLOW, MONTH)
            + VARIANCE_FLOOR,
            usual_range=_smooth(session_range, SLOW) + VARIANCE_FLOOR,
            recent_volume=_smooth(volume, 20),
        )
        .with_columns(
            z=(pl.col("log_return") / usual.sqrt()).fill_null(0),
            gap_z=(gap / usual.sqrt()).fill_null(0),
            volume_z=(volume - _each(pl.col("recent_volume").shift())).clip(-2, 3).fill_null(0),
        )
    )


def _with_reports(days: pl.DataFrame, horizons: tuple[int, ...]) -> pl.DataFrame:
    """A report shows as volume, a gap and a move that the rest of the market does not share."""
    peers = pl.col("peers")

    def own(name: str) -> pl.Expr:
        return pl.col(name) - (peers - 1) / (peers + 2) * pl.col(f"market_{name}")

    days = days.with_columns(
        _market_mean(pl.col("z", "gap_z", "volume_z")).name.prefix("market_"),
        peers=pl.len().over("session").cast(pl.Float64),
    ).with_columns(
        surprise=own("z") ** 2,
        own_gap=own("gap_z") ** 2,
        own_volume=own("volume_z"),
    )
    days = days.with_columns(usual_gap=_smooth(pl.col("own_gap").clip(0, 2), 30))
    gap = pl.col("own_gap") / (_each(pl.col("usual_gap").shift()).fill_null(0.2) + 0.03)
    evidence = pl.col("own_volume") + 0.35 * (gap / 2).log1p() + 0.2 * pl.col("surprise").log1p()
    signs = days.select(
        "series",
        "date",
        evidence.alias("evidence").clip(upper_bound=8),
        pl.col("surprise").clip(0, 60),
    )
    outlooks = [
        report_outlook(dates.to_numpy(), found.to_numpy(), size.to_numpy(), horizons)
        for _, dates, found, size in signs.partition_by("series")
    ]
    names = [*(f"chance_{horizon}" for horizon in horizons), "reported", "report_size"]
    return days.hstack(
        pl.DataFrame(np.vstack([np.empty((0, len(names))), *outlooks]), names, orient="row")
    )


def _own_inputs(horizons: tuple[int, ...]) -> dict[str, pl.Expr]:
    z, volume, size = pl.col("z"), pl.col("log_volume"), pl.col("report_size")
    # A report's move says little about the days after it.
    session_range, lasting = pl.col("range") * (1 - reported / 2), 1 - 0.8 * reported
    return {
        **{
            f"recent_volatility__range_{days}": (
                _smooth(session_range, days) / pl.col("usual_range") + 0.03
            ).log()
            for days in (0.5, 2, 6, 20, 60)
        },
        **{
            f"recent_volatility__squares_{days}": (
                _smooth(square * lasting, days) / usual + 0.05
            ).log()
            for days in (1.5, 6, 25)
        },
        "recent_volatility__gaps": (_smooth(pl.col("gap") ** 2 * lasting, 4) / usual + 0.05).log(),
        "long_run__history": ((_smooth(square, 500) + VARIANCE_FLOOR) / usual).log(),
        "long_run__range": (pl.col("usual_range") / usual).log(),
        "long_run__squares": ((_smooth(square, SLOW) + VARIANCE_FLOOR) / usual).log(),
        "long_run__robust": (
            _smooth((pl.col("range") + VARIANCE_FLOOR).sqrt(), SLOW) ** 2 / usual
        ).log(),
        "long_run__level": (usual / TYPICAL_VARIANCE).log(),
        "long_run__has_range": pl.col("garman_klass_variance").is_not_null(),
        **{
            f"returns__{days}": (_each(z.rolling_sum(days, min_samples=1)) / math.sqrt(days)).clip(
                -4, 4
            )
            for days in (1, 5, 21, 63)
        },
        "returns__falls": _smooth(z.clip(-4, 0), 3),
        "volume__today": pl.col("volume_z"),
        "volume__3": _smooth(pl.col("volume_z"), 3),
        "volume__trend": (_smooth(volume, 5) - _smooth(volume, SLOW)).fill_null(0),
        "earnings__today": reported,
        "earnings__lately": _smooth(reported, 3),
        "earnings__size": size.log(),
        **{f"earnings__chance_{days}": pl.col(f"chance_{days}") for days in horizons},
        **{
            f"earnings__lift_{days}": (1.5 * pl.col(f"chance_{days}") * size / days).log1p()
            for days in horizons
        },
    }


def _common_inputs() -> dict[str, pl.Expr]:
    vix, date = (
        pl.when(pl.col("vix") > 0).then((pl.col("vix") / TYPICAL_VIX).log()),
        pl.col("date").dt,
    )
    return {
        "vix__level": vix.fill_null(0),
        "vix__slow": (vix - _smooth(vix, SLOW)).fill_null(0),
        "vix__fast": (vix - _smooth(vix, 5)).fill_null(0),
        "market__squares": (_smooth(pl.col("market_z") ** 2, 5) + 0.05).log(),
        "calendar__weekday": date.weekday(),
        "calendar__friday": date.weekday() == 5,
        "calendar__year_end": date.ordinal_day().is_between(352, 364),
    }
