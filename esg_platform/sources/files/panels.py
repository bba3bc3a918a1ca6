"""What scores and fundamentals share: every value has a firm, a date and a field."""

import re
from collections.abc import Callable

import polars as pl

from esg_platform.errors import UserError
from esg_platform.sources.files import panel_layouts
from esg_platform.sources.files.firms import IDENTIFIERS, identify
from esg_platform.sources.files.headers import DATE_HEADERS, FACT_HEADERS
from esg_platform.sources.files.spec import Fields, Kind, ReadOptions
from esg_platform.sources.files.table import Table

_FIELD_HEADERS = (
    "pillar, field, field name, metric, indicator, variable, item, line item, measure, datatype, "
    "score type, dimension, attribute, breakdown, category, type"
)
_ROLES = {
    "symbol": f"{IDENTIFIERS}, {FACT_HEADERS['name']}",
    "date": "period end, period end date, fiscal period end, fiscal year end, fiscal year end "
    "date, fiscal date ending, end date, accper, rating date, score date, assessment date, as of, "
    f"{DATE_HEADERS}, fiscal year, financial year, fyear, fy, assessment year, jahr, jaar, année, "
    "年份, 年度",
    "release_date": "release date, available date, availability date, available, available from, "
    "publication date, publish date, published, published on, published date, released, known on, "
    "filing date, filed, announcement date, rdq",
    **FACT_HEADERS,
}
_DATASTREAM_CODE = re.compile(r"(.*\S)\((\w+)\)(?:~\S+)?")


def panel(
    fields: Fields, roles: dict[str, str], finish: Callable[[Table, ReadOptions], pl.DataFrame]
) -> Kind:
    return Kind(
        roles={**_ROLES, fields.role: _FIELD_HEADERS, **roles},
        subject="symbol",
        values=("value",),
        numbers=("value",),
        layouts=panel_layouts.IN_ORDER,
        finish=finish,
        fields=fields,
    )


def snake_case(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("%", " pct ")
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def name_firms_and_fields(table: Table, fields: Fields, options: ReadOptions) -> None:
    """Keep the wanted fields, adding `symbol`, `field` ("" if unnamed) and `is_coded`."""
    identify(table)
    table.ensure(release_date=pl.Date, **{fields.role: pl.String})
    symbols = table.rows["symbol"].drop_nulls().unique()
    parts = {symbol: split for symbol in symbols if (split := _split(symbol, fields, options))}
    coded = pl.col("symbol").replace_strict(
        {symbol: field for symbol, (_, field) in parts.items()},
        default=None,
        return_dtype=pl.String,
    )
    name = pl.col("name").cast(pl.String)
    table.update(
        pl.col("symbol").replace({symbol: firm for symbol, (firm, _) in parts.items()}),
        field=pl.coalesce(coded, pl.col(fields.role).cast(pl.String), pl.lit("")),
        name=pl.when(coded.is_not_null())
        .then(name.str.replace(r"(.*) - .*", "$1"))
        .otherwise(name),
        is_coded=coded.is_not_null(),
    )
    table.name_subject(options.symbol)
    names = table.rows["field"].unique().sort()
    for role, header in options.columns.items():
        if role not in table.kind.roles and header.strip().lower() not in names.str.to_lowercase():
            raise UserError(f"--column {role}={header} matches no {fields.role} with values")
    if skipped := [name for name in names if name and not fields.takes(name, options)]:
        unknown = f"{', '.join(skipped[:20])}; --column NAME={skipped[0]} reads one"
        if len(skipped) == len(names):
            raise table.header_refusal(f"no known {fields.role} among {unknown}")
        table.notes.append(f"Not read: {unknown}.")
        table.rows = table.rows.filter(~pl.col("field").is_in(skipped))


def _split(symbol: str, fields: Fields, options: ReadOptions) -> tuple[str, str] | None:
    """Datastream writes the field inside the code, ISIN(ENSCORE), and after the name."""
    if code := _DATASTREAM_CODE.fullmatch(symbol):
        return code[1], code[2]
    firm, _, field = symbol.rpartition(" - ")
    return (firm, field) if firm and fields.knows(field, options) else None


def note_dates(table: Table, subject: str, rows: pl.DataFrame) -> None:
    dated = rows["release_date"].count()
    if dated:
        table.notes.append(f"{subject}: {dated:,} values have a release date in the file.")
    if dated < rows.height:
        table.notes.append(
            f"{subject}: dates are ends of periods, not release dates; a year is its 31 December."
        )
