import duckdb
import pytest

from tests.projects import Workspace
from tests.reporting.export.awkward import TABLES, TEXTS


@pytest.fixture(scope="module")
def warehouse_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("export") / "original.duckdb"
    with duckdb.connect(file) as connection:
        connection.execute(TABLES).fetchall()
        connection.execute("create table mine.texts as select unnest($1) as text", [TEXTS])
    return file


@pytest.fixture
def workspace(tmp_path, warehouse_file):
    workspace = Workspace(tmp_path / "project")
    workspace.project.data.mkdir()
    workspace.project.warehouse.write_bytes(warehouse_file.read_bytes())
    return workspace
