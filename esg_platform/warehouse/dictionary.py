"""The data dictionary. `make docs` writes it to docs/tables.md."""

from esg_platform.warehouse.catalog import catalog


def data_dictionary() -> str:
    lines = [
        "# Tables",
        "",
        "Generated from the table declarations by `make docs`. Key columns are bold. "
        "Missing values are NULL, never NaN or infinity.",
    ]
    for name, table in sorted(catalog().items()):
        lines += ["", f"## {name}", "", table.description, ""]
        lines += ["| Column | Type | Meaning |", "|---|---|---|"]
        for column in table.columns:
            label = f"**{column.name}**" if column in table.key else column.name
            choices = f" One of: {', '.join(column.allowed)}." if column.allowed else ""
            lines.append(f"| {label} | {column.type.lower()} | {column.meaning}{choices} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(data_dictionary(), end="")
