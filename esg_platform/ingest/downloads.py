"""Brings Yahoo's and FRED's data up to date. A failure is an issue, not an error."""

import datetime as dt
import os
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import polars as pl

from esg_platform.errors import SourceError
from esg_platform.features.currencies import rate_symbol, whole_currency
from esg_platform.ingest.deliveries import deliver
from esg_platform.ingest.restated import archive_restated
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.table import Table
from esg_platform.warehouse.tables import ops, raw

if TYPE_CHECKING:
    from esg_platform.sources.yahoo import Yahoo

DAYS_BETWEEN_STATEMENTS = 7


@step(reads=[ops.IMPORTS], writes=[raw.PRICES, raw.RESTATED_PRICES, raw.SECURITIES], always=True)
def download_prices(run: Run) -> None:
    settings = run.settings.yahoo
    if not settings.symbols:
        return
    yahoo = _yahoo(run)
    stored = (
        _stored(run, raw.PRICES, "yahoo")
        .sort("date", "import_id")
        .partition_by("symbol", as_dict=True)
    )
    bars: list[pl.DataFrame] = []
    names = []
    for symbol in chain(settings.symbols, _rates_needed(run, bars)):
        history = stored.get((symbol,), raw.PRICES.empty()).unique(
            "date", keep="last", maintain_order=True
        )
        history = history.drop("import_id", "symbol", "frequency", "currency")
        try:
            news = yahoo.prices(symbol, history, settings.start, dt.datetime.now(dt.UTC))
        except SourceError as error:
            run.report("failed", symbol, str(error))
            continue
        label = {"symbol": symbol, "frequency": "daily", "currency": news.currency}
        bars.append(
            raw.PRICES.conform(news.bars.with_columns(**{k: pl.lit(v) for k, v in label.items()}))
        )
        if history.is_empty():
            names.append({"symbol": symbol, "name": news.name})
    if any(frame.height for frame in bars):
        rows = {raw.PRICES: pl.concat(bars), raw.SECURITIES: pl.DataFrame(names)}
        deliver(run.store, "prices", "yahoo", rows)
        archive_restated(run.store)


@step(reads=[ops.IMPORTS], writes=[raw.MACRO], always=True)
def download_macro(run: Run) -> None:
    settings, key = run.settings.fred, os.environ.get("FRED_API_KEY")
    if not settings.series:
        return
    if not key:
        missing = ", ".join(settings.series)
        run.report("missing", "FRED", f"FRED_API_KEY is not set, so {missing} were not downloaded")
        return
    from esg_platform.sources.fred import Fred

    fred, stored = Fred(key, settings), _stored(run, raw.MACRO, "fred").sort("import_id")
    observations = []
    for series in settings.series:
        history = stored.filter(series=series).drop("import_id", "series")
        try:
            observations.append(
                fred.series(series, history, settings.start).with_columns(series=pl.lit(series))
            )
        except SourceError as error:
            run.report("failed", series, str(error))
    if any(frame.height for frame in observations):
        deliver(run.store, "macro", "fred", {raw.MACRO: pl.concat(observations)})


@step(reads=[raw.PRICES], writes=[raw.FUNDAMENTALS], always=True)
def download_statements(run: Run) -> None:
    """Yahoo keeps about four years, so what is stored grows into a longer history."""
    settings, today, state = run.settings.yahoo, run.started_at.date(), run.store.state
    recently = str(today - dt.timedelta(DAYS_BETWEEN_STATEMENTS))
    due = [
        symbol for symbol in settings.symbols if state.get(f"statements {symbol}", "") <= recently
    ]
    if not (settings.statements and due):
        return
    yahoo, statements = _yahoo(run), [raw.FUNDAMENTALS.empty()]
    for symbol in due:
        try:
            rows = yahoo.statements(symbol).with_columns(symbol=pl.lit(symbol))
        except SourceError as error:
            run.report("missing", symbol, f"statements of {error}")
        else:
            statements.append(raw.FUNDAMENTALS.conform(rows))
            state[f"statements {symbol}"] = str(today)
    key = ["symbol", "field", "period_end"]
    current = _stored(run, raw.FUNDAMENTALS, "yahoo").sort("import_id").unique(key, keep="last")
    news = pl.concat(statements).join(current, on=[*key, "value"], how="anti")
    if news.height:
        deliver(run.store, "fundamentals", "yahoo", {raw.FUNDAMENTALS: news})


def _stored(run: Run, table: Table, source: str) -> pl.DataFrame:
    imports = "from ops.imports where source = $source and withdrawn_at is null"
    return run.store.query(
        f"from {table.name} semi join ({imports}) using (import_id)", source=source
    )


def _rates_needed(run: Run, downloaded: list[pl.DataFrame]) -> Iterator[str]:
    """Exchange rates for the portfolios. Lazy, so that it sees this run's new currencies."""
    if not run.store.row_count(raw.HOLDINGS):
        return
    stored = run.store.query(
        "select currency from raw.prices where symbol not like '%=X' "
        "union select currency from raw.securities union select currency from raw.holdings"
    )
    quoted = pl.concat([stored, *(bars.select("currency") for bars in downloaded)]).drop_nulls()
    base = run.settings.base_currency
    currencies = {whole_currency(currency)[0] for currency in quoted["currency"].unique()} - {base}
    yield from sorted(
        {rate_symbol(one, base) for one in currencies} - {*run.settings.yahoo.symbols}
    )


def _yahoo(run: Run) -> "Yahoo":
    from esg_platform.sources.yahoo import Yahoo

    return Yahoo(run.project.cache / "yahoo", run.settings.yahoo)
