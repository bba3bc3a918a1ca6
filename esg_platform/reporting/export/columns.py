"""What a DuckDB column is to the formats, which know fewer types."""

from dataclasses import dataclass

from esg_platform.warehouse.quoting import quoted

SMALL_INTEGERS = {"tinyint", "smallint", "integer", "utinyint", "usmallint", "uinteger"}
HUGE_INTEGERS = {"hugeint", "uhugeint"}
EXACT_NUMBERS = {*SMALL_INTEGERS, *HUGE_INTEGERS, "bigint", "ubigint", "bignum", "decimal"}
FLOATS = {"float", "double"}
TIMESTAMPS = {"timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"}
ZONED_TIMESTAMPS = {"timestamp with time zone", "timestamptz_ns"}
NESTED = {"list", "array", "struct", "tuple", "map", "union"}
TYPED = {*EXACT_NUMBERS, *FLOATS, *TIMESTAMPS, *ZONED_TIMESTAMPS, "date", "boolean"}


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # DuckDB's, without parameters
    meaning: str | None

    @property
    def sql(self) -> str:
        return quoted(self.name)

    @property
    def is_text(self) -> bool:
        """Whatever is not a number, a date or a truth value leaves as text."""
        return self.type not in TYPED

    @property
    def as_text(self) -> str:
        return f"to_json({self.sql})::varchar" if self.type in NESTED else f"{self.sql}::varchar"
