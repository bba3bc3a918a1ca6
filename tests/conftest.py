import os
from pathlib import Path

import pytest

from tests.projects import Workspace


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("ESG_REFERENCE_DATA")
    if not folder:
        pytest.skip("ESG_REFERENCE_DATA does not name the folder of real data")
    return Path(folder)


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "project")
