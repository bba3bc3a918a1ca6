"""`esg simulate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from esg_platform.cli.output import print_rows
from esg_platform.errors import UserError
from esg_platform.project import Project

Number = float | None


def simulate(
    context: typer.Context,
    like: Annotated[
        str | None, Option(metavar="SYMBOL", help="Fit to this symbol's returns.")
    ] = None,
    days: Annotated[int, Option(min=1, max=100_000)] = 1000,
    paths: Annotated[int, Option(min=1)] = 1000,
    seed: Annotated[int, Option(min=0)] = 0,
    mean: Annotated[Number, Option(help="Of daily log returns. Default 0.0005.")] = None,
    volatility: Annotated[Number, Option(help="Daily, in the long run. Default 0.03.")] = None,
    omega: Annotated[Number, Option(help="GARCH's constant, instead of --volatility.")] = None,
    alpha: Annotated[Number, Option(help="Default 0.1.")] = None,
    beta: Annotated[Number, Option(help="Default 0.85.")] = None,
    start_variance: Annotated[Number, Option(help="Daily. Needed if alpha + beta >= 1.")] = None,
    autocorrelation: Annotated[Number, Option(help="Default 0.")] = None,
    skewness: Annotated[Number, Option(help="Of the shocks. Default 2.8.")] = None,
    kurtosis: Annotated[
        Number, Option(help="Of the shocks; a normal has 3. Default 34.12.")
    ] = None,
    slant: Annotated[Number, Option(help="The skew-t's alpha, instead of --skewness.")] = None,
    freedom: Annotated[Number, Option(help="The skew-t's nu, instead of --kurtosis.")] = None,
    to: Annotated[
        Path | None, Option(help="A .csv or .parquet file, instead of the table.")
    ] = None,
) -> None:
    """Draw synthetic green assets: GARCH(1,1) with skew-t shocks."""
    import numpy as np

    from esg_platform.sources.simulated.green_assets import fit_process, green_asset
    from esg_platform.studies import scenarios

    if to and to.suffix.lower() not in (".csv", ".parquet"):
        raise UserError(f"--to takes a .csv or .parquet file, not {to}.")
    if to and not to.parent.is_dir():
        raise UserError(f"There is no folder {to.parent}.")
    if not to:
        Project.at(context.obj)
    # The options that take a real number are the process's parameters.
    chosen = {name: value for name, value in context.params.items() if isinstance(value, float)}
    real = scenarios.real_returns(Project.at(context.obj), like.upper()) if like else None
    process = green_asset(None if real is None else fit_process(real), **chosen)
    returns, variances = process.simulate(np.random.default_rng(seed), days, paths)

    shocks = process.shocks
    print(
        ", ".join(
            f"{name} {value:.4g}"
            for name, value in vars(process).items()
            if isinstance(value, float)
        )
    )
    print(f"The shocks: slant {shocks.slant:.3g}, freedom {shocks.freedom:.3g}, ", end="")
    print(f"skewness {shocks.skewness:.3g}, kurtosis {shocks.kurtosis:.4g}")
    print(f"\nThe returns, over {paths:,} paths of {days:,} days:")
    summary = scenarios.summarise_paths(returns, real)
    print_rows(summary.columns, summary.rows())
    if summary[0, "99%"] is None:
        print("A terminal return of NULL is too large for a number: the variance explodes.")
    rows, subject = scenarios.path_rows(returns, variances), like.upper() if like else "simulated"
    if to:
        scenarios.write_file(rows, to)
    else:
        scenarios.store_paths(rows, Project.at(context.obj), subject)
    print(f"\nWrote {to or f'studies.simulated_paths, with the subject {subject}'}.")
