"""A warehouse with a user's awkward tables in it."""

import duckdb

from esg_platform.reporting.export import export
from esg_platform.settings import Export

TEXTS = ["=1+1", "@SUM(A1)", "-2", "<script>&amp;", 'a,"b"\nc', "007", " é ", "\\.", "a_x0041_\x01"]
TABLES = """
create schema ops;
create table ops.runs as from (values
    ('good', timestamp '2024-01-02 23:40:00', 'succeeded'),
    ('bad', timestamp '2024-01-03 23:40:00', 'failed')
) as runs(run_id, finished_at, status);
create schema mine;
create table mine.Typed as select
    date '2024-02-29' as day, timestamp '2024-02-29 12:30:15' as moment, -0.1::double / 3 as ratio,
    -7 as "=odd ""name"".%s", true as flag, 9007199254740993::hugeint as total, 1.25 as price,
    ['x', 'y'] as tags, date '1850-01-01' as founded, null::double as missing;
comment on column mine.Typed.day is 'A day''s date.';
create table mine.numbers as select range::integer as n from range(3);
create view mine.long as select range as n from range(1048576);
create view mine.broken as
    select if(range < 200000, range, error('no data')) as n from range(200001);
create view mine.every_type as
    select * exclude (hugeint, uhugeint, empty_struct, large_enum, medium_enum),
        1::variant as variant
    from test_all_types();
"""


def change(workspace, statements):
    """Publishes a new warehouse file, as a refresh does."""
    draft = workspace.project.data / "draft.duckdb"
    if workspace.project.warehouse.exists():
        draft.write_bytes(workspace.project.warehouse.read_bytes())
    with duckdb.connect(draft) as connection:
        connection.execute(statements).fetchall()
    draft.replace(workspace.project.warehouse)


def send(workspace, form, to, *tables):
    return export(workspace.project, Export(format=form, to=str(to), tables=tables))
