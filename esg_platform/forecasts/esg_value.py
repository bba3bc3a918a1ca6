"""Puts each provider's scores to the test, for returns and for volatility."""

import datetime as dt
from collections.abc import Mapping

import numpy as np
import polars as pl

from esg_platform.digest import seed_of
from esg_platform.evaluation.esg_value import Grid, Trial, judge, try_esg
from esg_platform.features.arrays import Array
from esg_platform.features.daily import VARIANCE_FLOOR
from esg_platform.features.monthly import LOOK_BACK, next_month, return_inputs, score_ranks
from esg_platform.forecasts.returns import DIRECTED_SCORES, MONTH_ENDS, read_months
from esg_platform.models.returns.pooled import LARGEST_RETURN
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.tables import core, returns

ALL_PILLARS = ""
SPREAD_OF_A_RANK = 3**-0.5
SPREAD_OF_LOG_VARIANCE = 0.5
# A bias's spread is about 1/8. In this unit it is 8, which the ridge hardly shrinks.
UNIT_OF_BIAS = 1 / 64


def _for_returns(months: pl.DataFrame) -> pl.DataFrame:
    target = next_month(pl.col("log_return").exp() - 1).clip(-LARGEST_RETURN, LARGEST_RETURN)
    return months.select(target=target).hstack(return_inputs(months))


def _for_volatility(months: pl.DataFrame) -> pl.DataFrame:
    """The regression corrects the ensemble's forecast, so scores must add to all that it knows."""
    realised, expected = (
        pl.col(name).clip(VARIANCE_FLOOR).log() for name in ("realised_variance", "variance_21")
    )
    # A firm's own bias, recent and lasting. Any slowly moving trait, such as a score, would take
    # credit for the part that is left out or shrunk away.
    error = realised - expected.shift()
    recent = error.ewm_mean(half_life=24, ignore_nulls=True)
    lasting = error.cum_sum() / (error.cum_count() + LOOK_BACK)
    return months.select(
        target=next_month(realised) - expected,
        expected=expected / SPREAD_OF_LOG_VARIANCE,
        last_month=(realised - expected) / SPREAD_OF_LOG_VARIANCE,
        recent_bias=recent.over("symbol") / UNIT_OF_BIAS,
        lasting_bias=lasting.over("symbol") / UNIT_OF_BIAS,
    )


TARGETS = {"return": _for_returns, "volatility": _for_volatility}


def provider_trials(
    months: pl.DataFrame, scores: pl.DataFrame, seeds: Mapping[str, int], start: dt.date
) -> dict[str, dict[str, Trial]]:
    """By target and pillar, for one provider's scores and the targets that `seeds` names.

    `months` has each firm's sector.
    """
    pillars = scores["pillar"].unique().sort().to_list()
    count = len(pillars)
    subsets = {ALL_PILLARS: [*range(2 * count)]}
    subsets |= {pillar: [index, count + index] for index, pillar in enumerate(pillars)}
    ranks = score_ranks(months["month"], scores).join(months, on=["symbol", "month"], how="semi")
    months = months.join(ranks, on="symbol", how="semi", maintain_order="left")
    if months.is_empty():
        return dict.fromkeys(seeds, dict.fromkeys(subsets, Trial(0, np.zeros(0))))
    firms = months.select("symbol", "sector").unique("symbol").sort("symbol")
    symbols, dates = firms["symbol"].to_numpy(), months["month"].to_numpy().astype("datetime64[M]")
    calendar = np.arange(dates.min(), dates.max() + 1)

    def dense(rows: pl.DataFrame, values: pl.DataFrame) -> Array:
        grid = np.full((len(calendar), len(symbols), values.width), np.nan)
        month = calendar.searchsorted(rows["month"].to_numpy().astype("datetime64[M]"))
        grid[month, firms["symbol"].search_sorted(rows["symbol"])] = values.to_numpy()
        return grid

    by_pillar = (ranks.filter(pillar=pillar) for pillar in pillars)
    levels = np.dstack([dense(rows, rows.select("rank")) for rows in by_pillar]) / SPREAD_OF_A_RANK
    changes = np.full_like(levels, np.nan)
    changes[LOOK_BACK:] = levels[LOOK_BACK:] - levels[:-LOOK_BACK]
    esg_inputs, trials = np.dstack([levels, changes]), {}
    for target, seed in seeds.items():
        usual = dense(months, TARGETS[target](months))
        grid = Grid(calendar, usual[..., 0], usual[..., 1:], esg_inputs, firms["sector"].to_list())
        trials[target] = try_esg(grid, subsets, np.datetime64(start, "M"), seed)
    return trials


@step(
    reads=[MONTH_ENDS, core.SCORES, core.SCALES, core.SECURITIES],
    writes=[returns.ESG_VALUE, returns.ESG_VALUE_PILLARS],
)
def judge_esg_value(run: Run) -> None:
    sectors = run.store.read(core.SECURITIES, "symbol, sector")
    months = read_months(run.store).join(sectors, on="symbol", maintain_order="left")
    trials: dict[tuple[str, str, str], Trial] = {}
    for scores in run.store.query(DIRECTED_SCORES).sort("provider").partition_by("provider"):
        provider = scores["provider"][0]
        rated = months.join(scores, on="symbol", how="semi", maintain_order="left")
        rated = rated.filter(pl.col("pool") == pl.min("pool"))  # the real firms, if it rates any
        seeds = {target: seed_of(provider, target) for target in TARGETS}
        found = provider_trials(rated, scores, seeds, run.settings.backtest_start)
        for target, by_pillar in found.items():
            trials |= {(provider, target, pillar): trial for pillar, trial in by_pillar.items()}
    for table in (returns.ESG_VALUE, returns.ESG_VALUE_PILLARS):
        cases = [
            case for case in trials if (case[2] == ALL_PILLARS) == (table is returns.ESG_VALUE)
        ]
        rows = [
            dict(zip(table.key_names, case, strict=False)) | evidence
            for case, evidence in zip(cases, judge([trials[case] for case in cases]), strict=True)
        ]
        run.store.replace(table, pl.DataFrame(rows, schema=table.schema))
