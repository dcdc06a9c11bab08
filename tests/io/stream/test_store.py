import os
from pathlib import Path

import numpy as np
import pytest

from pcatool.io.stream.source import Source
from pcatool.io.stream.store import BlockStore
from tests.support import A_VALUES, A, close, full_svd, planted, save, write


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
    store_memory(40)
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
