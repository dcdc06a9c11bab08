import os
from pathlib import Path

import numpy as np
import pytest

from pcatool.io.stream.source import Source
from pcatool.io.stream.store import BlockStore
from tests.support import A_VALUES, A, close, components, full_svd, planted, save, write


@pytest.fixture
def store_memory(monkeypatch):
    """Sets the bytes in which blocks are kept."""
    return lambda size: monkeypatch.setattr(
        "pcatool.io.stream.store.BlockStore", lambda _, **options: BlockStore(size, **options)
    )


def test_a_table_larger_than_memory_is_read_from_a_pipe(pca):
    values = planted(150_000, 20).round(2)
    np.savetxt("t.csv", values, fmt="%.2f", delimiter=",", header=",".join("abcdefghijklmnopqrst"), comments="")
    result = pca("fit", "--memory", "16MiB", stdin=Path("t.csv").read_bytes())
    close(result.table, full_svd(values).scores[:, :2])


def test_a_file_is_read_again_when_blocks_cannot_be_stored(pca, small_blocks, store_memory, monkeypatch):
    small_blocks(4)
    store_memory(5)
    refused = []
    monkeypatch.setattr("os.pwritev", lambda *arguments: refused.append(arguments) or 0)  # As on a full disk.
    close(pca("fit", write("t.csv", A)).table, full_svd(A_VALUES).scores)
    assert refused


@pytest.mark.parametrize("seed", range(12))
def test_blocks_come_back_from_the_disk_exactly(pca, small_blocks, store_memory, monkeypatch, seed):
    random = np.random.default_rng(seed)
    values = (planted(300, 3, seed=seed) * 10.0 ** random.integers(-3, 8)).round(random.integers(3, 9))
    values[random.integers(300, size=4), 0] = [np.nan, 1 / 3, 2**31, 2147.483647]
    small_blocks(30)
    from_memory, scan = pca("fit", save("t.csv", values), "-k", 3).data, Source.scan
    store_memory(0)

    def scan_and_empty(source, run):  # After that, only the disk can give the blocks back.
        yield from scan(source, run)
        os.truncate("t.csv", 0)

    monkeypatch.setattr(Source, "scan", scan_and_empty)
    assert pca("fit", "t.csv", "-k", 3).data == from_memory


@pytest.mark.parametrize("last", [255, 256, -1, 32767, 32768, 0.5, np.nan])
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_whole_numbers_are_kept_narrow_without_loss(pca, small_blocks, name, last):
    values = np.random.default_rng(0).integers(0, 200, (300, 3)).astype(float)
    values[-1, -1] = last
    small_blocks(90)
    complete = values[~np.isnan(values).any(axis=1)]
    close(pca("fit", save(name, values)).table.dropna(), full_svd(complete).scores[:, :2])


@pytest.mark.parametrize(("memory", "readings"), [("1GiB", 1), ("16MiB", 2)])
def test_a_table_is_decoded_once_if_it_fits(pca, monkeypatch, memory, readings):
    read, calls = Source._read, []
    monkeypatch.setattr(Source, "_read", lambda source: calls.append(1) or read(source))
    values = planted(60_000, 20)
    pca("fit", save("t.parquet", values), "--memory", memory, "-o", "s.parquet")
    close(components("s.parquet"), full_svd(values).scores[:, :2])
    assert len(calls) == readings
