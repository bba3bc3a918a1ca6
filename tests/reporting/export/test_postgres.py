"""Exports to a real PostgreSQL server."""

import datetime as dt
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import pytest

from esg_platform.errors import UserError
from tests import postgres
from tests.reporting.export.awkward import TEXTS, change, send


@pytest.mark.parametrize("form", ["postgres", "csv"])
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@/db?host={}",
        "postgresql://me:hunter2/x@/db?host={}",
        "postgresql:///db?host={}&password=hunter2",
        "postgresql:///db?host={}&%70assword=hunter2",
        "postgresql:///db?host={}&hunter2",
        "host={} password=hunter2",
    ],
)
def test_a_password_in_the_url_is_refused_unseen(workspace, tmp_path, form, url):
    to = url.format(tmp_path)
    outcome = workspace.attempt("export", "mine.numbers", "--format", form, "--to", to)
    assert outcome.code == 1
    assert "URL" in outcome.text
    assert "hunter2" not in outcome.text


def test_a_server_that_never_answers_is_given_up(workspace):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://me@127.0.0.1:{silent.getsockname()[1]}/db?connect_timeout=2"
        with pytest.raises(UserError, match="timeout"):
            send(workspace, "postgres", url, "mine.numbers")


@pytest.fixture(scope="module")
def server():
    if not postgres.binaries():
        pytest.skip("PostgreSQL's server is not installed")
    with postgres.running_server("-c fsync=off") as running:
        yield running


@pytest.mark.xdist_group("postgres")
class TestPostgres:
    @pytest.fixture(autouse=True)
    def database(self, server, workspace, monkeypatch):
        self.role = f"role_{uuid.uuid4().hex}"
        monkeypatch.setenv("PGPASSWORD", server.password)
        self.workspace, self.url = workspace, server.url()
        with server.connect() as self.connection:
            self.connection.execute("drop schema if exists bi, mine cascade")
            yield

    def send(self, *tables, options=""):
        return send(self.workspace, "postgres", self.url + options, *tables)

    def rows(self, query):
        return self.connection.execute(query).fetchall()

    def test_values_types_and_the_manifest(self):
        change(self.workspace, "insert into mine.texts values (''), (null)")
        self.send("mine.typed", "mine.texts")
        assert self.send("mine.texts") == {"mine.texts": len(TEXTS) + 2}
        assert [text for (text,) in self.rows("table mine.texts")] == [*TEXTS, "", None]
        [row] = self.rows('table mine."Typed"')
        assert row == (
            *(dt.date(2024, 2, 29), dt.datetime(2024, 2, 29, 12, 30, 15), -0.1 / 3, -7, True),
            *(2**53 + 1, Decimal("1.25"), '["x","y"]', dt.date(1850, 1, 1), None),
        )
        meaning = """select col_description('mine."Typed"'::regclass, 1)"""
        assert self.rows(meaning) == [("A day's date.",)]
        assert self.rows("select table_name, row_count, run_id from bi.manifest order by 2") == [
            ("mine.Typed", 1, "good"),
            ("mine.texts", len(TEXTS) + 2, "good"),
        ]

    def test_every_type(self):
        # The extreme dates and intervals of DuckDB are beyond PostgreSQL's range.
        change(
            self.workspace,
            """
            create table mine.sample as select * replace (
                date '2024-01-01' as date, time_tz::time::timetz as time_tz,
                -interval '1 month 2 days 3 seconds' as interval
            ) from mine.every_type;
            update mine.sample set timestamp = '2024-01-01', timestamp_s = '2024-01-01',
                timestamp_ms = '2024-01-01', timestamp_tz = '2024-01-01 12:00:00+02';
            """,
        )
        assert self.send("mine.sample") == {"mine.sample": 3}
        for column in ("blob", "uuid", "ubigint", "double", "dec38_10"):
            query = f'select "{column}" from mine.sample'
            with duckdb.connect(self.workspace.project.warehouse) as warehouse:
                assert self.rows(query) == warehouse.sql(query).fetchall()
        assert self.rows('select distinct timestamp_tz, "interval"::text from mine.sample') == [
            (dt.datetime(2024, 1, 1, 10, tzinfo=dt.UTC), "-1 mons -2 days -00:00:03")
        ]

    def test_views_and_grants_survive_changed_columns(self):
        self.send("mine.numbers")
        self.connection.execute(
            f"create role {self.role}; grant select on mine.numbers to {self.role};"
            "create view total as select sum(n) from mine.numbers"
        )
        change(self.workspace, "create or replace table mine.numbers as select 'a' as m, 10 as n")
        self.send("mine.numbers")
        assert self.rows("select m, sum from mine.numbers, total") == [("a", 10)]
        change(self.workspace, "create or replace table mine.numbers as select 0.5::double as m")
        self.send("mine.numbers")
        assert self.rows("select m, sum from mine.numbers, total") == [(0.5, None)]
        granted = f"select has_table_privilege('{self.role}', 'mine.numbers', 'select')"
        assert self.rows(granted) == [(True,)]
        change(self.workspace, "create or replace table mine.numbers as select 'text' as n")
        with pytest.raises(UserError, match="view total depends"):
            self.send("mine.numbers")

    def test_a_failure_rolls_everything_back(self):
        self.send("mine.numbers")
        change(self.workspace, "delete from mine.numbers")
        with pytest.raises(UserError, match=r"mine\.broken could not be exported.*no data"):
            self.send("mine.numbers", "mine.broken")
        assert self.rows("select count(*), to_regclass('mine.broken') from mine.numbers") == [
            (3, None)
        ]
        assert self.rows("select row_count from bi.manifest") == [(3,)]

    def test_a_table_of_the_users_is_not_touched(self):
        self.connection.execute("create schema mine; create table mine.numbers as select 9 as n")
        with pytest.raises(UserError, match="did not make"):
            self.send("mine.numbers")
        assert self.rows("table mine.numbers") == [(9,)]

    def test_a_reader_neither_blocks_nor_sees_a_change(self):
        self.send("mine.numbers")
        change(self.workspace, "delete from mine.numbers where n > 0")
        self.connection.execute("begin isolation level repeatable read; table mine.numbers")
        self.send("mine.numbers", options="&options=-clock_timeout%3D200")
        assert len(self.rows("table mine.numbers")) == 3
        self.connection.execute("commit")
        assert self.rows("table mine.numbers") == [(0,)]

    def test_a_lock_is_not_waited_on_for_ever(self, monkeypatch):
        self.send("mine.numbers")
        self.connection.execute("begin; lock mine.numbers")
        monkeypatch.setattr("esg_platform.reporting.export.postgres_server.LOCK_WAIT", "100ms")
        with pytest.raises(UserError, match="waiting for a lock"):
            self.send("mine.numbers")

    def test_exports_side_by_side_leave_one_set_of_rows(self):
        change(self.workspace, "insert into mine.numbers from range(30000)")
        self.url += "&options=-cdefault_transaction_isolation%3Dserializable"
        with ThreadPoolExecutor(3) as pool:
            [*pool.map(self.send, ["mine.numbers"] * 3)]
        assert self.rows("select count(*) from mine.numbers") == [(30003,)]

    def test_a_role_needs_rights_to_the_schemas_only(self, server, monkeypatch):
        self.connection.execute(
            f"create role {self.role} login password 'own';"
            f"create schema bi authorization {self.role};"
            f"create schema mine authorization {self.role}"
        )
        self.url = server.url(user=self.role)
        with pytest.raises(UserError, match="password authentication failed") as refusal:
            self.send("mine.numbers")
        assert server.password not in str(refusal.value)
        monkeypatch.setenv("PGPASSWORD", "own")
        assert self.send("mine.numbers") == {"mine.numbers": 3}
