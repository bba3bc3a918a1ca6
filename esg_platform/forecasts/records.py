"""What a forecasting step leaves behind: its fits, its failures and its ledger entries."""

from collections.abc import Mapping

import polars as pl

from esg_platform.errors import UserError
from esg_platform.evaluation.walk_forward import FITTED, Forecasts
from esg_platform.models.base import Model
from esg_platform.warehouse.steps import Run
from esg_platform.warehouse.table import Table
from esg_platform.warehouse.tables import ops

ENSEMBLE = "ensemble"


def chosen_models(
    setting: str, names: tuple[str, ...], default: Mapping[str, Model], extra: Mapping[str, Model]
) -> dict[str, Model]:
    known = {**default, **extra}
    for name in names:
        if name not in known:
            raise UserError(
                f"esg.toml: {setting} names {name!r}; the models are {', '.join(known)}."
            )
    return {name: known[name] for name in [*default, *names]}


def record_fits(run: Run, results: Mapping[str, Forecasts]) -> None:
    fits = [fit for result in results.values() for fit in result.fits]
    known = set(run.store.query("select fit_id from ops.models")["fit_id"])
    run.store.append(
        ops.MODELS, pl.DataFrame([vars(fit) for fit in fits if fit.fit_id not in known])
    )
    for fit in fits:
        if fit.status != FITTED:
            run.report("not forecast", fit.scope, f"{fit.model} {fit.status}", fit.refit_date)


def issue(run: Run, ledger: Table, current: pl.DataFrame) -> None:
    """Appends the forecasts that differ from those last issued for the same key."""
    current = ledger.conform(current)
    if current.is_empty():
        return
    key = ledger.key_names[1:]
    last = run.store.query(
        f"from {ledger.name} where origin_date in (select unnest($origins)) "
        f"qualify issued_at = max(issued_at) over (partition by {', '.join(key)})",
        origins=current["origin_date"].unique().to_list(),
    )
    is_repeat = pl.all_horizontal(
        pl.col(name)
        .is_close(pl.col(f"{name}_right"), rel_tol=1e-7)
        .fill_null(pl.col(name).eq_missing(pl.col(f"{name}_right")))
        for name in (column.name for column in ledger.values if column.type == "DOUBLE")
    )
    news = current.join(last, on=key, how="left").filter(~is_repeat)
    [(last_import,)] = run.store.execute("select max(import_id) from ops.imports")
    stamp = {"run_id": run.id, "issued_at": run.started_at, "last_import_id": last_import}
    run.store.append(
        ledger, news.with_columns(**{name: pl.lit(value) for name, value in stamp.items()})
    )
