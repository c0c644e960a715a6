import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import clinml
from clinml.errors import Cancelled, ClinmlError
from clinml.ui.job import Job
from tests.support import quick, run


def test_cancel_kills_a_worker_in_the_middle_of_a_task():
    pids = []

    def work(progress):
        with clinml.Workers(1, isolated=True) as workers:
            pids.extend(pid for _, pid in workers.map(os.getpid, [()], progress))
            return list(workers.map(time.sleep, [(600,)], progress))

    job = Job(work)
    while not pids and not job.is_done(0.1):
        pass
    assert not job.is_done(0.3)
    job.cancel()
    assert job.is_done(60)
    assert "Cancelled" in job.error
    assert not psutil.pid_exists(pids[0])


def test_a_cancelled_run_gives_no_study(cohort):
    progress = clinml.Progress(lambda share, _: share > 0.2 and progress.cancel.set())
    with pytest.raises(Cancelled):
        run(cohort, progress=progress)


def test_a_dead_worker_gives_a_clear_error_and_the_next_run_works():
    workers = clinml.Workers(2)
    with pytest.raises(ClinmlError, match="worker process stopped"), workers:
        list(workers.map(os._exit, [(1,)], clinml.Progress()))
    with workers:
        assert sorted(workers.map(abs, [(-1,), (-2,)], clinml.Progress())) == [(0, 1), (1, 2)]


@pytest.fixture
def cluster(tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    dask, quiet = Path(sys.executable).with_name("dask"), {"cwd": tmp_path, "stderr": subprocess.DEVNULL}
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [subprocess.Popen([dask, "scheduler", "--host", address, *local], **quiet)]
    worker = [dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *local]
    processes += [subprocess.Popen(worker, **quiet) for _ in range(2)]
    try:
        with distributed.Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_gives_the_local_results_though_a_worker_is_killed(cohort, cluster):
    address, victim = cluster
    recipe = quick(
        imputer="knn", resampler="smote", classifier=["extra_trees", "lda"], validation={"scheme": "nested", "folds": 2}
    )
    progress = clinml.Progress(lambda share, _: share > 0.3 and victim.kill())
    remote = clinml.run_study(cohort, recipe, workers=clinml.Workers(scheduler=address), progress=progress)
    assert victim.wait() != 0
    pd.testing.assert_frame_equal(remote.scores, run(cohort, recipe).scores, check_exact=True)
