"""The thread counts of BLAS and Arrow, which all the calls in a process share."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
import scipy.linalg  # noqa: F401 (It brings a BLAS of its own.)
from threadpoolctl import threadpool_info, threadpool_limits

import pcatool
from pcatool.compute import solve as solving
from pcatool.estimator import PCA
from tests.support import PATIENCE, close, full_svd, planted

ON_A_MAC = """
import os, sys
from types import SimpleNamespace
from pcatool.cli import startup as starting
starting.sys = SimpleNamespace(platform="darwin")
starting.parse_while_loading(sys.argv[1:])
print(os.environ["VECLIB_MAXIMUM_THREADS"], "numpy" in sys.modules)
"""


def thread_counts():
    return {pa.cpu_count(), *(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")}


@pytest.fixture
def one_blas_thread():
    """In place of the suite's own limit."""


@pytest.fixture(autouse=True)
def three_threads():
    before = pa.cpu_count()
    pa.set_cpu_count(3)
    with threadpool_limits(3, "blas"):
        yield
    pa.set_cpu_count(before)


@pytest.mark.parametrize(("first_jobs", "second_jobs"), [(1, 1), (1, 2), (2, 1)])
def test_the_first_call_to_start_may_be_the_first_to_end(monkeypatch, first_jobs, second_jobs):
    arrived, gates, solve = threading.Semaphore(0), [], solving.spectrum_of

    def solve_when_told(*arguments):
        gates.append(gate := threading.Event())
        arrived.release()
        assert gate.wait(PATIENCE)
        return solve(*arguments)

    monkeypatch.setattr(solving, "spectrum_of", solve_when_told)
    values, calls, seen = planted(30, 4), [], []
    with ThreadPoolExecutor(2) as pool:
        for jobs in (first_jobs, second_jobs):
            calls.append(pool.submit(pcatool.fit, values, 2, scale=True, jobs=jobs))
            assert arrived.acquire(timeout=PATIENCE)
            seen.append(thread_counts())
        for gate, call in zip(gates, calls, strict=True):
            gate.set()
            close(call.result().variance.variance, full_svd(values, scale=True).variances[:2])
            seen.append(thread_counts())
    assert seen == [{first_jobs}, {1}, {second_jobs}, {3}]


def test_every_kind_of_call_at_once(small_blocks, monkeypatch):
    small_blocks(500)
    monkeypatch.setattr("pcatool.workflow.data.array_dataset._FEWEST_CELLS_FOR_THREADS", 1)
    values = planted(300, 8)
    fits = [
        lambda: pcatool.fit(values, 2, scale=True, jobs=1).variance.variance,
        lambda: pcatool.fit(values, 2, scale=True, jobs=2).variance.variance,
        lambda: PCA(2, scale=True).fit(values).explained_variance_,
    ]
    with ThreadPoolExecutor(4) as pool:
        for variances in pool.map(lambda fit: fit(), fits * 4):
            close(variances, full_svd(values, scale=True).variances[:2])
    assert thread_counts() == {3}


def test_a_call_that_fails_in_a_pass(small_blocks):
    small_blocks(500)
    with pytest.raises(pcatool.PcaError, match="log"):
        pcatool.fit(planted(300, 8) - 9, log=True, jobs=2)
    assert thread_counts() == {3}


@pytest.mark.parametrize("options", [["--jobs=3"], ["-qj", "3"]])
def test_accelerate_is_limited_before_numpy_loads(options):
    done = subprocess.run([sys.executable, "-c", ON_A_MAC, "fit", "a.csv", *options], capture_output=True, text=True)
    assert done.stdout == "3 False\n", done.stderr
