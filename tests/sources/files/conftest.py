import pytest

from esg_platform.sources.files import ReadOptions, read


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, kind="prices", name="acme.csv", **options):
        path = tmp_path / name
        path.write_text(text, encoding=options.get("encoding", "utf-8"))
        return read(kind, path, ReadOptions(**options))

    return write_and_read
