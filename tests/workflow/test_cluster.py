"""Against real `dask scheduler` and `dask worker` processes on loopback."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
import scipy.sparse

import pcatool
from tests.support import (
    COMMAND,
    PATIENCE,
    ROOT,
    close,
    components,
    files,
    free_port,
    full_svd,
    is_listening,
    planted,
    save,
    wait_until,
    write,
)

VALUES = planted(3600, 6).round(4)


PARTITION_SIZES = [
    "pcatool.io.formats.text.reader.CHUNKS_PER_PARTITION",
    "pcatool.io.formats.matrix._PIECES_PER_PARTITION",
    "pcatool.io.formats.parquet._PIECES_PER_PARTITION",
]
BLOCKS_PER_PARTITION = 4  # On the workers too, so that small tables have many partitions.


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, port = folder, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self._start("scheduler", "--port", port)
        wait_until(lambda: is_listening(port))
        self.client = self.enter_context(distributed.Client(self.address, timeout=PATIENCE, set_as_default=False))

    def _start(self, *arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
        process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def add_worker(self):
        count = len(self.client.nthreads())
        settings = (f"import {name.rpartition('.')[0]}; {name} = {BLOCKS_PER_PARTITION}\n" for name in PARTITION_SIZES)
        options = "--preload", write(self.folder / "small_partitions.py", "".join(settings))
        worker = self._start(
            "worker", self.address, "--no-nanny", "--nthreads", 1, "--local-directory", self.folder, *options
        )
        self.client.wait_for_workers(count + 1, timeout=PATIENCE)
        return worker


@pytest.fixture(autouse=True)
def patient_with_small_partitions(monkeypatch):
    monkeypatch.setattr("pcatool.workflow.run.dask.PATIENCE", PATIENCE)
    for name in PARTITION_SIZES:
        monkeypatch.setattr(name, BLOCKS_PER_PARTITION)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask")) as running:
        running.add_worker()
        yield running


def tables():
    return [
        save("1.csv", VALUES[:1700], name=[f"row, {row}" for row in range(1700)]),
        save("2.csv", VALUES[1700:3400], name=[f"a\nb\nc\nd\ne\nf\n{row}" for row in range(1700)]),
        pd.read_csv(save("3.csv", VALUES[3400:], name="p")).to_parquet("3.parquet", row_group_size=20) or "3.parquet",
    ]


def joined_parts(folder):
    parts = sorted(Path(folder).glob("part-*"))
    assert len(parts) > 3 and {path.name for path in Path(folder).iterdir()} == {
        "_SUCCESS",
        *(part.name for part in parts),
    }
    return pd.concat((pd.read_csv(part, dtype={"blame": "str"}) for part in parts), ignore_index=True)


@pytest.mark.parametrize(
    "options", [[], ["--solver", "svd", "--scale"], ["--solver", "iterative"], ["--missing", "impute"]]
)
def test_a_cluster_gives_the_same_bytes(pca, cluster, small_blocks, options):
    small_blocks(1800)
    names = tables()
    pca("fit", *names, *options, "--out-dir", "local")
    pca("fit", *names, *options, "--out-dir", "remote", "--cluster", cluster.address)
    assert all(path.read_bytes() == Path("remote", path.name).read_bytes() for path in Path("local").iterdir())
    close(components("remote/scores.csv"), full_svd(VALUES, scale="--scale" in options).scores[:, :2])


@pytest.mark.parametrize(
    "options",
    ["--step diff --step lags:3 --step center-by:g --step top:9", "--step snv --categorical g --scale-by range"],
)
def test_steps_give_the_same_bytes_on_a_cluster(pca, cluster, small_blocks, options):
    small_blocks(4000)
    names = [save(f"{n}.{kind}", VALUES[n::2][:1800], g=list("abc") * 600) for n, kind in enumerate(["csv", "parquet"])]
    assert (
        pca("fit", *names, *options.split(), "--cluster", cluster.address).data
        == pca("fit", *names, *options.split()).data
    )


@pytest.mark.parametrize("order", [1, -1])
def test_series_of_several_firms_on_a_cluster(pca, cluster, small_blocks, order):
    small_blocks(2400)
    days = pd.date_range("2020-01-01", periods=1200).repeat(3)
    name = save("t.csv", VALUES[::order], date=days[::order], firm=list("abc") * 1200)
    scores = pca("fit", name, "--step", "diff", "--within", "firm", "--cluster", cluster.address).table
    close(components(scores)[::order][3:], full_svd(VALUES[3:] - VALUES[:-3]).scores[:, :2])


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.npz"])
def test_sparse_tables_give_the_same_bytes_on_a_cluster(pca, cluster, small_blocks, name):
    small_blocks(1500)
    shutil.copy(ROOT / "sample_data/cells.h5ad", ".")
    scipy.sparse.save_npz("cells.npz", scipy.sparse.csc_array(np.random.default_rng(0).poisson(0.1, (200, 600))))
    arguments = "fit", name, "--step", "sum:10000", "--step", "log", "--step", "dispersed:300"
    assert pca(*arguments, "--cluster", cluster.address).data == pca(*arguments).data


@pytest.mark.parametrize("command", ["transform", "outliers"])
def test_workers_write_parts(pca, cluster, small_blocks, command):
    small_blocks(1800)
    names = tables()
    pca("fit", *names, "--save-model", "m.json")
    pca(command, *names, "-m", "m.json", "-o", "parts/", "--cluster", cluster.address)
    pd.testing.assert_frame_equal(joined_parts("parts"), pca(command, *names, "-m", "m.json").table)
    write("1.csv", Path("1.csv").read_text() + "last,1,2,3,4,5,oops\n")
    before = files()
    assert "line 1702" in pca.error(command, *names, "-m", "m.json", "-o", "parts/", "--cluster", cluster.address)
    assert files() == before


def test_a_killed_worker_costs_only_time(pca, cluster, small_blocks, tmp_path):
    small_blocks(1800)
    name = save("t.csv", np.tile(VALUES, (4, 1)))
    pca("fit", name, "--out-dir", "local")
    doomed, was_running = cluster.add_worker(), []

    def kill_mid_run():
        wait_until(lambda: len(list(tmp_path.glob(".parts*/part-*"))) > 2)
        doomed.kill()
        was_running.append(not (tmp_path / "parts").exists())

    killer = threading.Thread(target=kill_mid_run)
    killer.start()
    pca("fit", name, "-o", "parts/", "--save-model", "m.json", "--cluster", cluster.address)
    killer.join()
    assert was_running == [True] and Path("m.json").read_bytes() == Path("local/model.json").read_bytes()
    pd.testing.assert_frame_equal(joined_parts("parts"), pd.read_csv("local/scores.csv"))


def test_another_version(pca, cluster, a_csv, monkeypatch):
    monkeypatch.setattr(pcatool, "__version__", "0.0.1")
    assert "same version" in pca.error("fit", a_csv, "--cluster", cluster.address)


def test_a_worker_that_cannot_see_the_file(pca, cluster, a_csv):
    # This path names the working folder of whoever opens it, and the worker's is another.
    assert "a worker cannot see" in pca.error("fit", f"/proc/self/cwd/{a_csv}", "--cluster", cluster.address)
    assert "read in place" in pca.error("fit", "--cluster", cluster.address, stdin=Path(a_csv).read_bytes(), code=2)


def test_no_scheduler_no_workers_no_extra(pca, a_csv, monkeypatch, tmp_path):
    with monkeypatch.context() as briefly:
        briefly.setattr("pcatool.workflow.run.dask.PATIENCE", 0.2)
        assert "no Dask scheduler" in pca.error("fit", a_csv, "--cluster", f"tcp://127.0.0.1:{free_port()}")
    wait = distributed.Client.wait_for_workers
    monkeypatch.setattr(distributed.Client, "wait_for_workers", lambda client, count, timeout: wait(client, count, 0.2))
    with Cluster(tmp_path) as idle:
        assert "has no workers" in pca.error("fit", a_csv, "--cluster", idle.address)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "[cluster]" in pca.error("fit", a_csv, "--cluster", "local")


def test_a_local_cluster_listens_on_loopback_only(pca):
    name = save("t.csv", VALUES)
    os.mkfifo("out")  # The run waits at this FIFO, with its cluster up, until it is read.
    with psutil.Popen(
        [COMMAND, "fit", name, "--cluster", "local", "-j", "1", "-q", "-o", "out"], stderr=subprocess.PIPE
    ) as run:
        with open("out", "rb") as scores:
            family = [run, *run.children(recursive=True)]
            listening = {
                link.laddr.ip for process in family for link in process.net_connections() if link.status == "LISTEN"
            }
            assert scores.read() == pca("fit", name).data
        assert (run.wait(PATIENCE), run.stderr.read(), listening) == (0, b"", {"127.0.0.1"})
    wait_until(lambda: not any(process.is_running() and process.status() != "zombie" for process in family))


@pytest.mark.parametrize("digit", ["7", "77"])
def test_an_input_that_changes_between_passes(pca, cluster, a_csv, monkeypatch, digit):
    from pcatool.workflow.jobs import fit_outputs

    score, edited = fit_outputs.score, Path(a_csv).read_text().replace("6", digit)
    monkeypatch.setattr(fit_outputs, "score", lambda *given: write(a_csv, edited) and score(*given))
    assert "changed while" in pca.error("fit", a_csv, "--out-dir", "out", "--cluster", cluster.address)
    assert list(files()) == [a_csv]


def test_dask_logs_nothing(pca, cluster, a_csv, monkeypatch):
    monkeypatch.setenv("DASK_LOGGING", "{'distributed.client': 'debug'}")
    assert pca("fit", a_csv, "--cluster", cluster.address, "-q", stdin=b"").err == ""


def test_a_signal_leaves_nothing_of_a_local_cluster(tmp_path):
    name = save("t.csv", VALUES)
    os.mkfifo("out")
    os.mkdir("tmp")
    scratch = {"TMPDIR": str(tmp_path / "tmp")}
    command = [COMMAND, "fit", name, "--cluster", "local", "-j", "1", "-q", "-o", "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | scratch) as run, open("out", "rb"):
        run.terminate()
        assert (run.wait(PATIENCE), run.stderr.read(), os.listdir("tmp")) == (143, b"", [])
