"""Which of its provider's scales each score is on."""

from datetime import date

import polars as pl

from esg_platform.errors import UserError
from esg_platform.providers import SUSTAINALYTICS, Provider, Scale
from esg_platform.sources.files.table import TOLERATED_SHARE, Table

# Sustainalytics' risk score reached each firm in one of these months.
RISK_CHANGE = (date(2019, 10, 1), date(2019, 12, 31))
# The median that scores on a scale can plausibly have.
USUAL_MEDIANS = {"score": (35, 100), "risk": (0, 50)}


def put_on_scales(table: Table, provider: Provider, chosen: str | None) -> None:
    """Fill `scale`, turn letters into steps, and set aside what lies outside its scale."""
    names = [scale.name for scale in provider.scales]
    if chosen and chosen.lower() not in names:
        raise UserError(f"--scale takes {' or '.join(names)} for {provider.name}, not {chosen!r}")
    is_own = pl.col("provider") == provider.name
    is_letter = pl.col("value").is_nan()
    stated = pl.coalesce(
        pl.when(is_letter).then(pl.lit("letters" if "letters" in names else names[0])),
        pl.lit(chosen and chosen.lower(), pl.String),
        "scale",
    )
    table.assign("scale", stated, where=is_own)
    is_open = is_own & pl.col("scale").is_null()
    if provider == SUSTAINALYTICS:
        _settle_sustainalytics(table, is_open)
    else:
        fitting = _narrowest_fitting(provider, table.rows.filter(is_open)["value"])
        table.assign("scale", pl.lit(fitting.name), where=is_open)
    for each in provider.scales:
        _hold_to(table, provider, each)
    # A rating beside a number for the same pillar: the provider's first scale keeps the name.
    is_twin = (pl.col("scale") == "letters").n_unique().over("provider", "pillar") > 1
    is_renamed = is_own & is_twin & (pl.col("scale") != names[0])
    table.assign("pillar", pl.format("{}_{}", "pillar", "scale"), where=is_renamed)


def _narrowest_fitting(provider: Provider, values: pl.Series) -> Scale:
    numeric = [scale for scale in provider.scales if not scale.letters] or provider.scales
    numeric = sorted(numeric, key=lambda scale: scale.high - scale.low)
    first = provider.scales[0]
    # Researchers save letters as their steps, which no scale of 0 to 100 resembles.
    is_steps = values.is_in([float(step + 1) for step in range(len(first.letters))]).all()
    if first.letters and is_steps and numeric[0].high >= 100:
        return first
    for scale in numeric:
        if (~values.is_between(scale.low, scale.high)).sum() <= TOLERATED_SHARE * len(values):
            return scale
    return numeric[-1]


def _hold_to(table: Table, provider: Provider, scale: Scale) -> None:
    is_on = (pl.col("provider") == provider.name) & (pl.col("scale") == scale.name)
    fits = pl.col("value").is_between(scale.low, scale.high)
    if scale.letters:
        steps = {letter: step for step, letter in enumerate(scale.letters, start=1)}
        letters = table.written("value").str.to_uppercase()
        step = letters.replace_strict(steps, default=None, return_dtype=pl.Float64)
        table.assign("value", pl.lit(step).fill_null(pl.col("value")), where=is_on)
    outside = table.where(is_on & ~fits)
    cause = f"is outside {provider.name}'s scale {scale}"
    table.tolerate(outside, "value", cause, "check --provider and --scale", len(table.where(is_on)))
    table.drop(outside)


def _settle_sustainalytics(table: Table, is_open: pl.Expr) -> None:
    """A risk score is the sum of its pillars; the older score was their weighted mean."""
    value, pillar, day = pl.col("value"), pl.col("pillar"), pl.col("date")
    firm_day = ("provider", "symbol", "date", "release_date")
    total, *parts = (
        pl.when(is_open & (pillar == name)).then(value).max().over(firm_day)
        for name in ("esg", "e", "s", "g")
    )
    # The ratio is near 1 or near 3, so rounding in the pillars cannot tip it.
    by_sum = (parts[0] + parts[1] + parts[2] < 2 * total).replace_strict(
        {True: "risk", False: "score"}, default=None
    )
    by_date = pl.when(day < RISK_CHANGE[0]).then(pl.lit("score"))
    by_date_alone = by_date.when(day > RISK_CHANGE[1]).then(pl.lit("risk"))
    table.update(scale=pl.col("scale").fill_null(by_sum))
    dated = table.rows.filter(is_open).with_columns(scale=by_date_alone)
    for name, (low, high) in USUAL_MEDIANS.items():
        records = dated.filter(scale=name)
        if records.height and not records.select(value.median().is_between(low, high)).item():
            cause = f"and its like do not look like Sustainalytics' {name} scale of that time"
            advice = "give --scale score, risk or rank"
            raise table.refusal(records["record"][0], "value", f"{cause}; {advice}")
    table.assign("scale", by_date_alone, where=is_open)
    reason = "may be an old score or a risk score; add the total and E, S and G, or give --scale"
    table.reject(table.where(is_open), "value", reason)
