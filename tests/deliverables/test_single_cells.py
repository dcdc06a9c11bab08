"""Handing over to scanpy. Its answers here are those of scanpy 1.13."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from tests.support import PENGUINS, ROOT, close, components, full_svd, h5ad, planted, save, step_options

CELLS = ROOT / "sample_data/cells.h5ad"
USUAL = step_options("sum:10000 log dispersed:300 standardize:clip=10")


def datasets(name):
    found = {}
    with h5py.File(name) as file:
        file.visititems(lambda path, item: found.update({path: item[()]}) if isinstance(item, h5py.Dataset) else None)
    return found


def test_the_result_is_scanpys_and_the_rest_of_the_file_stays(pca):
    pca("fit", CELLS, *USUAL, "-k", 3, "-o", "r.h5ad", "--save-model", "m.json")
    before, after = datasets(CELLS), datasets("r.h5ad")
    assert all(np.array_equal(cells, after[path]) for path, cells in before.items())
    close(after["uns/pca/variance"], [8.268630576666823, 7.388993329521024, 4.093946107691224], 1e-7)
    close(np.abs(after["obsm/X_pca"][0]), [2.820517218067794, 2.7591649808088845, 0.16316148473090852], 1e-5)
    used = after["var/highly_variable"]
    assert (used.sum(), np.flatnonzero(used)[:6].tolist()) == (300, [0, 1, 2, 3, 4, 6])
    close(after["varm/PCs"][used].T @ after["varm/PCs"][used], np.eye(3))
    assert not after["varm/PCs"][~used].any() and after["uns/pca/params/mask_var"] == b"highly_variable"
    with h5py.File("r.h5ad") as file:
        assert list(file["var"].attrs["column-order"]) == ["highly_variable"]
        assert file["obsm/X_pca"].attrs["encoding-type"] == "array"

    pca("transform", "r.h5ad", "-m", "m.json", "-o", "again.h5ad")
    again = datasets("again.h5ad")
    close(again["obsm/X_pca"], after["obsm/X_pca"], 1e-5)
    assert np.array_equal(again["var/used_for_pca"], used)


def test_another_table_gives_labels_scores_and_loadings(pca, small_blocks):
    small_blocks(200)
    options = PENGUINS, "--scale", "--label", "year", "--quantiles", 4
    pca("fit", *options, "-o", "r.h5ad", "--loadings", "l.csv")
    found, table = datasets("r.h5ad"), pca("fit", *options).table
    close(found["obsm/X_pca"], components(table))
    close(found["varm/PCs"], components("l.csv"))
    close(found["X"] @ found["varm/PCs"], found["obsm/X_pca"])
    assert found["obs/species"].astype(str).tolist() == table["species"].tolist()
    assert found["obs/year"].tolist() == table["year"].tolist()
    assert found["obs/_index"][[0, -1]].tolist() == [b"0", b"343"] and found["var/_index"][0] == b"bill_length_mm"
    close(np.where(found["obs/PC1_quantile/mask"], np.nan, found["obs/PC1_quantile/values"]), table["PC1_quantile"])


def test_odd_names_and_joined_labels(pca):
    name = h5ad("t.h5ad", planted(9, 60))
    pd.DataFrame({"cell": [f"c{at}" for at in range(9)], "mg/l": range(9)}).to_parquet("about.parquet")
    pca("fit", name, "--metadata", "about.parquet", "-o", "r.h5ad")
    assert datasets("r.h5ad")["obs/mg|l"].tolist() == list(range(9))
    assert "holds only the labels" in pca("fit", name, "--drop-rows", "c3", "-o", "r.h5ad").err
    found = datasets("r.h5ad")
    assert "X" not in found and found["obs/_index"][2:4].tolist() == [b"c2", b"c4"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["outliers", "-o"],
        ["fit", "--loadings"],
        ["fit", "--by", "species", "-o"],
        ["fit", "--vector-output", "z", "-o"],
    ],
)
def test_it_is_only_for_scores(pca, arguments):
    pca.error(arguments[0], PENGUINS, *arguments[1:], "r.h5ad", code=2)


@pytest.mark.parametrize("later", ["", "l2"])
def test_standardising_is_the_same_for_sparse_and_dense_tables(pca, later):
    random = np.random.default_rng(0)
    values = random.poisson(0.05, (300, 280)) * random.lognormal(size=(300, 280))
    values[:, 0], values[3:, 1], values[3:, 2] = 0, 50 + values[3:, 1], -9  # Zeros that lie beyond the clip.
    expected = np.clip(
        (values - values.mean(axis=0)) / np.where(values.any(axis=0), values.std(axis=0, ddof=1), 1), -4, 4
    )
    if later:
        expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    for name in (save("t.parquet", values), h5ad("t.h5ad", scipy.sparse.csr_array(values))):
        scores = components(pca("fit", name, *step_options(f"standardize:4 {later}")).table)
        close(scores, full_svd(expected).scores[:, :2], 1e-6)
    assert "--no-center cannot" in pca.error("fit", name, "--step", "standardize", "--no-center", code=2)
