"""Each portfolio's volatility, from its holdings' forecasts and their correlations."""

import numpy as np
import polars as pl

from esg_platform.errors import UserError
from esg_platform.features.currencies import HUNDREDTHS
from esg_platform.features.daily import ahead, annualised, future_return
from esg_platform.features.portfolios import covariances_with_portfolio
from esg_platform.forecasts.positions import Positions, line_up
from esg_platform.models import volatility
from esg_platform.models.risk import HORIZONS
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.tables import core, features, forecasts

# A portfolio's symbol in forecasts.risk. Securities' symbols are upper case, so none can clash.
PREFIX = "portfolio:"
BARS = """
select symbol, date, close, log_return, expected_variance.* exclude (symbol, date),
    coalesce(prices.currency, securities.currency) as currency
from features.daily
join (from core.prices where frequency = 'daily') as prices using (symbol, date)
join core.securities as securities using (symbol)
left join features.expected_variance using (symbol, date)
where symbol in $symbols
order by symbol, date
"""
NEEDED = """
select symbol from core.holdings union select symbol from core.securities where symbol like '%=X'
"""


def deviations() -> list[pl.Expr]:
    """Of the return over each risk horizon. Total variance is linear between forecast horizons."""
    knots = volatility.HORIZONS
    totals = [pl.col(f"variance_{days}") * days for days in knots]
    return [
        pl.sum_horizontal(
            (
                total * np.interp(days, knots, unit)
                for total, unit in zip(totals, np.eye(len(knots)), strict=True)
            ),
            ignore_nulls=False,
        )
        .sqrt()
        .alias(f"deviation_{days}")
        for days in HORIZONS
    ]


@step(
    reads=[core.HOLDINGS, core.SECURITIES, core.PRICES, features.DAILY, features.EXPECTED_VARIANCE],
    writes=[features.PORTFOLIOS, forecasts.PORTFOLIOS, forecasts.CONTRIBUTIONS],
)
def forecast_portfolios(run: Run) -> None:
    unit = pl.when(pl.col("currency").is_in(list(HUNDREDTHS))).then(0.01).otherwise(1.0)
    symbols = [*run.store.query(NEEDED)["symbol"], ""]  # an empty list has no type
    bars = run.store.query(BARS, symbols=symbols).with_columns(
        *deviations(), close=pl.col("close") * unit
    )
    currencies = dict(bars.group_by("symbol").agg(pl.col("currency").drop_nulls().last()).rows())
    histories, contributions = [features.PORTFOLIOS.empty()], [forecasts.CONTRIBUTIONS.empty()]
    for held in run.store.read(core.HOLDINGS).partition_by("portfolio"):
        name = held[0, "portfolio"]
        try:
            positions = line_up(held, bars, currencies, run.settings.base_currency)
        except UserError as error:
            run.report("not forecast", name, f"portfolio {name}: {error}")
            continue
        history, shares = _measure(positions)
        value = pl.coalesce("value", pl.lit(run.settings.portfolio_values.get(name)))
        histories.append(
            features.PORTFOLIOS.conform(history.with_columns(portfolio=pl.lit(name), value=value))
        )
        contributions.append(
            forecasts.CONTRIBUTIONS.conform(shares.with_columns(portfolio=pl.lit(name)))
        )
        if waiting := held.filter(pl.col("date") > positions.dates[-1])["date"].first():
            reason = f"portfolio {name} has no prices yet for its list of {waiting!s}"
            run.report("missing", name, reason)
        _report(run, name, positions, history, currencies)
    days = pl.concat(histories)
    run.store.replace(features.PORTFOLIOS, days)
    run.store.replace(forecasts.CONTRIBUTIONS, pl.concat(contributions))
    origins = days.filter(pl.col("date") >= run.settings.backtest_start).with_columns(
        symbol="portfolio"
    )
    run.store.replace_parts(
        forecasts.PORTFOLIOS, (({"horizon_days": h}, _published(origins, h)) for h in HORIZONS)
    )


def _measure(held: Positions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The portfolio on each date, and its holdings on the last that has a forecast."""
    gains = np.expm1(held.log_returns @ held.loadings.T)
    returns = np.append(np.nan, (held.weights[:-1] * gains[1:]).sum(axis=1))
    expected = np.vstack([np.zeros(len(held.loadings.T)), held.deviations[1][:-1]])
    shocks = np.divide(
        held.log_returns, expected, out=np.zeros_like(expected), where=expected > 0
    ).clip(-6, 6)
    history = {
        "date": held.dates,
        "log_return": np.log1p(np.maximum(returns, -0.9999)),
        "value": held.value,
        "priced_share": held.priced_share,
        "is_hypothetical": held.is_hypothetical,
    }
    shares = []
    for horizon, deviation in held.deviations.items():
        pull = covariances_with_portfolio(shocks, held.weights @ held.loadings * deviation, horizon)
        parts = held.weights * ((pull * deviation) @ held.loadings.T)
        variance = parts.sum(axis=1).clip(0)
        history[f"deviation_{horizon}"] = np.sqrt(variance)
        newest = int(np.flatnonzero(np.isfinite(variance)).max(initial=0))
        last = {
            "symbol": held.holdings,
            "horizon_days": horizon,
            "origin_date": held.dates[newest],
            "weight": held.stated_weights[newest],
            "risk_share": np.where(
                held.is_priced[newest], parts[newest] / (variance[newest] or 1), np.nan
            ),
        }
        shares.append(pl.DataFrame(last).filter(held.is_held[newest]))
    days = pl.DataFrame(history).fill_nan(None).drop_nulls("deviation_1")
    return days, pl.concat(shares).fill_nan(None)


def _published(days: pl.DataFrame, horizon: int) -> pl.DataFrame:
    return days.with_columns(
        origin_date="date",
        volatility=annualised(pl.col(f"deviation_{horizon}") ** 2 / horizon),
        realised_return=future_return(horizon),
    ).with_columns(
        end_date=pl.when(pl.col("realised_return").is_not_null()).then(
            ahead(pl.col("date"), horizon)
        )
    )


def _report(
    run: Run, name: str, held: Positions, history: pl.DataFrame, currencies: dict[str, str]
) -> None:
    if held.dates[-1] not in history["date"]:
        run.report(
            "not forecast",
            name,
            f"portfolio {name}: under half of it is priced, or its net value is not positive "
            "(list the cash that a short sale raised)",
            held.dates[-1],
        )
    for holding in map(str, np.array(held.holdings)[held.is_held[-1]]):
        if holding in held.gaps:
            reason = f"{holding} in portfolio {name} is not priced: {held.gaps[holding]}"
            run.report("missing", holding, reason)
        elif holding in currencies and not currencies[holding]:
            run.report(
                "flagged",
                holding,
                f"portfolio {name} takes it to be in the base currency; import it with --currency",
            )
