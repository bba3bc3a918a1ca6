"""Gives each arriving value the date on which it became known."""

import polars as pl


def vintages(rows: pl.DataFrame, key: list[str], value: str) -> pl.DataFrame:
    """One row for each observation and `available_date`.

    `rows` has `import_id`, `source`, `imported_on` and the candidates for that date, best first:
    `release_date` from the source, the user's `known_on`, and `lagged_date`.
    """
    is_released = pl.col("release_date").is_not_null()
    is_first = pl.col("observation").diff().ne_missing(0)
    is_news = is_first | (pl.col(value) != pl.col(value).shift())
    release = pl.col("release_date")
    repeats_release = ~is_first & (release == release.shift()).fill_null(False)
    restated_on = pl.coalesce("known_on", pl.max_horizontal("imported_on", "lagged_date"))
    # FRED's archive starts late: its undated value is the one that stood before the dated ones.
    is_used = is_released | ~is_released.any().over(key) | (pl.col("source") == "fred")
    return (
        rows.filter(is_used)
        .sort(*key, "release_date", "import_id", maintain_order=True)
        .with_columns(observation=pl.struct(key).rle_id())
        .filter((is_released & ~repeats_release) | is_news)
        # Only the newest release can be restated; an older one has been superseded anyway.
        .filter(~repeats_release | (release == release.max().over("observation")))
        .with_columns(
            available_date=pl.when(repeats_release)
            .then(pl.max_horizontal(release, pl.coalesce("known_on", "imported_on")))
            .when(is_released)
            .then(release)
            .when(is_first)
            .then(pl.coalesce("known_on", "lagged_date"))
            .otherwise(restated_on)
        )
        .sort("observation", "available_date", "import_id", maintain_order=True)
        .unique(["observation", "available_date"], keep="last", maintain_order=True)
        .filter(is_news)
        .drop("observation")
    )


def months_after(period_end: pl.Expr, months: int) -> pl.Expr:
    """A month's last day stays a month's last day."""
    return period_end.dt.offset_by("1d").dt.offset_by(f"{months}mo").dt.offset_by("-1d")
