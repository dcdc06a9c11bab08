"""How the work of a pass is shared out, and how many passes there are."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pcatool.io.stream.source import Source
from tests.support import close, components, full_svd, planted


@pytest.mark.parametrize("seed", range(6))
def test_large_row_groups_give_the_same_bytes_on_any_number_of_threads(pca, small_blocks, seed):
    random = np.random.default_rng(seed)
    values = planted(3000, [4, 45][seed % 2], seed=seed)
    names = pa.chunked_array(
        [pa.array([f"{part}-{row % 9}" for row in range(250)]).dictionary_encode() for part in range(12)]
    )
    table = pa.table({"name": names, **{f"v{at}": column for at, column in enumerate(values.T)}})
    pq.write_table(table, "t.parquet", row_group_size=int(random.integers(300, 2000)), data_page_size=500)
    small_blocks(int(random.integers(30, 120)) * values.shape[1])
    alone, *shared = (pca("fit", "t.parquet", "-j", jobs) for jobs in (1, 2, 7))
    assert [result.data for result in shared] == [alone.data] * 2 and alone.table.name.tolist() == names.to_pylist()
    close(components(alone.table), full_svd(values).scores[:, :2])


@pytest.mark.parametrize(("width", "strength", "count"), [(60, 1, 1), (300, 1, 1), (300, 300, 2), (1100, 1, 1)])
def test_float32_vectors_take_a_second_pass_only_for_noise_under_a_huge_signal(
    pca, monkeypatch, width, strength, count
):
    random, scan, passes = np.random.default_rng(0), Source.scan, []
    values = (strength * planted(8000, width, noise=0) / width**0.5 + random.normal(size=(8000, width))).astype("f4")
    np.save("t.npy", values)
    monkeypatch.setattr(Source, "scan", lambda *arguments: passes.append(1) or scan(*arguments))
    found = pca.json("fit", "t.npy", "-k", 40)["explained_variance"]
    np.testing.assert_allclose(found, np.linalg.eigvalsh(np.cov(values.T, dtype=float))[:-41:-1], rtol=1e-6)
    assert len(passes) == count
