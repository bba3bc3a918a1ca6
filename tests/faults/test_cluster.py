import datetime as dt
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest
from distributed import Client
from polars.testing import assert_frame_equal
from sklearn.svm import SVR

from esg_platform.errors import UserError
from esg_platform.evaluation import cluster
from esg_platform.evaluation.parallel import parallel_map
from esg_platform.evaluation.svr_search import Grid
from esg_platform.studies import svr_garch
from tests.projects import SETTINGS, Workspace, small_market


def unused_address():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return f"tcp://127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A scheduler and two workers, each in an empty folder of its own."""
    address = unused_address()
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = ["scheduler", "--port", address.rpartition(":")[2]]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        for arguments in (scheduler, worker, worker):
            command = [sys.executable, "-m", "dask", *arguments, *quiet]
            folder = tmp_path_factory.mktemp("machine")
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        yield client


@pytest.fixture
def here(tmp_path):
    return Workspace(tmp_path / "here")


@pytest.fixture
def there(dask, tmp_path):
    settings = SETTINGS.replace("workers = 1", f"workers = '{dask.scheduler.address}'")
    return Workspace(tmp_path / "there", settings)


def test_a_study_fits_on_the_cluster_alone_and_equals_the_local_one(here, there, monkeypatch):
    monkeypatch.setattr(svr_garch, "GRID", Grid((0.1,), (0.01,), (0.01, 0.1)))
    monkeypatch.setattr(svr_garch, "SEEDS", 1)
    here.run("study", "svr-garch")
    monkeypatch.setattr(SVR, "fit", lambda *_: pytest.fail("a fit ran in this process"))
    there.run("study", "svr-garch")
    for table in svr_garch.SVR_GARCH.writes:
        assert_frame_equal(*(one.sql(f"from {table.name} order by all") for one in (here, there)))


def test_results_equal_the_local_ones_though_a_worker_is_killed(dask, here, there):
    pids, killed = dask.run(os.getpid), []

    def kill_a_busy_worker():
        while not (busy := [name for name, calls in dask.processing().items() if calls]):
            time.sleep(0.01)
        os.kill(pids[busy[0]], signal.SIGKILL)
        killed.append(busy[0])

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    for workspace in (here, there):
        workspace.load("prices", small_market(3, dt.date(2018, 1, 1), dt.date(2020, 3, 31))[0])
        workspace.run("refresh", "--only", "volatility")
    assert set(dask.nthreads()) == pids.keys() - killed != pids.keys()
    for table in ("forecasts.volatility", "ops.models"):
        assert_frame_equal(*(one.sql(f"from {table} order by all") for one in (here, there)))


def test_a_worker_with_other_code_is_refused(dask):
    with pytest.raises(UserError, match="another version"):
        dask.submit(cluster._call, b"", "other").result()


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    address = unused_address()
    with pytest.raises(UserError, match=f"No Dask scheduler answers at {address}"):
        list(parallel_map(abs, [(1,)], address))
