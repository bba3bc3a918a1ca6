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
    value, delivered = target.values[0].name, [*key, "release_date", "import_id"]
    # Two aliases of one firm in one file are a conflict, not a restatement.
    conflicts = rows.filter(pl.col(value).n_unique().over(delivered) > 1)
    reason = pl.format(
        "import {} has different values for it under two of its aliases", "import_id"
    )
    run.report_all(
        conflicts.select(
            subject="symbol", date="period_end", kind=pl.lit("set aside"), reason=reason
        ).unique()
    )
    return vintages(rows.join(conflicts, on=delivered, how="anti", nulls_equal=True), key, value)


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
