"""A table's Great Expectations suite, and the few rows of a batch that decide it.

Great Expectations needs pandas and about 300 bytes a row, and takes seconds to import. So Polars
finds the rows that matter, and the suite judges those.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from esg_platform.errors import UserError
from esg_platform.warehouse.table import Table

LARGEST = sys.float_info.max


class InvalidBatch(UserError):
    pass


@dataclass(frozen=True)
class Rule:
    words: str
    expectation: str
    arguments: dict[str, Any]
    broken: pl.Expr


def rules(table: Table) -> Iterator[Rule]:
    for column in table.columns:
        name, values = column.name, pl.col(column.name)
        if column.required or (column in table.key and not column.may_be_null_in_key):
            yield Rule(
                f"{name} is present",
                "ExpectColumnValuesToNotBeNull",
                {"column": name},
                values.is_null(),
            )
        if column.type == "DOUBLE" or column.low is not None:
            low = -LARGEST if column.low is None else column.low
            high = LARGEST if column.high is None else column.high
            limits = [f", at least {low}"] * (low > -LARGEST) + [f", at most {high}"] * (
                high < LARGEST
            )
            yield Rule(
                f"{name} is finite{''.join(limits)}",
                "ExpectColumnValuesToBeBetween",
                {"column": name, "min_value": low, "max_value": high},
                ~values.is_between(low, high),
            )
        if column.allowed:
            yield Rule(
                f"{name} is one of {', '.join(column.allowed)}",
                "ExpectColumnValuesToBeInSet",
                {"column": name, "value_set": list(column.allowed)},
                ~values.is_in(column.allowed),
            )
    if key := table.key_names:
        words, repeated = f"({', '.join(key)}) is unique", _repeated(key)
        if len(key) == 1:
            yield Rule(words, "ExpectColumnValuesToBeUnique", {"column": key[0]}, repeated)
        else:
            yield Rule(words, "ExpectCompoundColumnsToBeUnique", {"column_list": key}, repeated)


def _repeated(key: list[str]) -> pl.Expr:
    """Marks one whole group of rows with the same key, if there is any."""

    def one_group(hashes: pl.Series) -> pl.Series:
        ordered = np.sort(hashes.to_numpy())
        return hashes.is_in(ordered[1:][ordered[1:] == ordered[:-1]][:1].tolist())

    return pl.struct(key).hash().map_batches(one_group, return_dtype=pl.Boolean)


def validate(table: Table, batch: pl.DataFrame) -> None:
    """Raises InvalidBatch unless the whole batch meets the table's suite."""
    suspects = _rows_at(batch, [rule.broken.arg_true().head(2) for rule in rules(table)])
    if suspects.height and (broken := broken_rules(table, suspects)):
        raise InvalidBatch(f"Rows for {table.name} break its rules: {'; '.join(broken)}.")


def extreme_rows(batch: pl.DataFrame) -> pl.DataFrame:
    """The rows with each column's least and greatest value, and its first gap."""
    ordered = [pl.col(name) for name, dtype in batch.schema.items() if dtype.is_numeric()]
    gaps = [pl.col(name).is_null().arg_true().head(1) for name in batch.columns]
    return _rows_at(
        batch, [*(c.arg_min() for c in ordered), *(c.arg_max() for c in ordered), *gaps]
    )


def _rows_at(batch: pl.DataFrame, positions: list[pl.Expr]) -> pl.DataFrame:
    found = batch.select(position.implode().alias(str(i)) for i, position in enumerate(positions))
    cells = found.row(0) if positions else ()
    return batch[sorted({row for rows in cells for row in rows if row is not None})]


def broken_rules(table: Table, rows: pl.DataFrame) -> list[str]:
    """Runs the table's suite on `rows`, and words each failure with an example."""
    import great_expectations as gx

    suite = gx.ExpectationSuite(
        name=table.name,
        expectations=[
            getattr(gx.expectations, rule.expectation)(**rule.arguments, meta={"words": rule.words})
            for rule in rules(table)
        ],
    )
    # pandas reads NaN as missing, which a range check would pass over.
    frame = rows.with_columns(pl.col(pl.Float64).fill_nan(float("inf"))).to_pandas()
    for column in table.key:
        if column.may_be_null_in_key:  # and two missing values as different ones
            frame[column.name] = frame[column.name].astype(str).fillna("")
    outcome = _batch_definition().get_batch({"dataframe": frame}).validate(suite)
    return [
        f"{result.expectation_config.meta['words']}, but found "
        f"{result.result.get('partial_unexpected_list', [result.exception_info])[0]}"
        for result in outcome.results
        if not result.success
    ]


@cache
def _batch_definition() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("warehouse").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("batch")
