"""core.scores and core.fundamentals: each value's vintages, dated when they became known."""

import polars as pl

from esg_platform.features.percentiles import with_percentiles
from esg_platform.features.vintages import months_after, vintages
from esg_platform.ingest.deliveries import in_force
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.table import Table
from esg_platform.warehouse.tables import core, raw


def _dated(run: Run, source: Table, target: Table, months: int) -> pl.DataFrame:
    rows = in_force(run.store, source).with_columns(
        lagged_date=months_after(pl.col("period_end"), months)
    )
    key = [name for name in target.key_names if name != "available_date"]
    return vintages(rows, key, target.values[0].name)


@step(reads=[raw.SCORES, core.ALIASES], writes=[core.SCORES, core.SCALES])
def date_scores(run: Run) -> None:
    scales = pl.DataFrame(
        vars(scale)
        | {
            "provider": provider.name,
            "scale": scale.name,
            "letters": " ".join(scale.letters) or None,
        }
        for provider in run.settings.all_providers().values()
        for scale in provider.scales
    )
    run.store.replace(core.SCALES, scales)
    scores = _dated(run, raw.SCORES, core.SCORES, run.settings.lags.scores_months).join(
        scales.select("provider", "scale", "higher_is_better"), on=["provider", "scale"], how="left"
    )
    for provider in scores.filter(pl.col("higher_is_better").is_null())["provider"].unique():
        run.report("missing", provider, "esg.toml no longer declares this provider's scale")
    run.store.replace(core.SCORES, with_percentiles(scores))


@step(reads=[raw.FUNDAMENTALS, core.ALIASES], writes=[core.FUNDAMENTALS])
def date_fundamentals(run: Run) -> None:
    months = run.settings.lags.fundamentals_months
    run.store.replace(core.FUNDAMENTALS, _dated(run, raw.FUNDAMENTALS, core.FUNDAMENTALS, months))
