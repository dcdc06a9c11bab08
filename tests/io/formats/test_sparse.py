"""Sparse tables give what the same table gives when it is dense."""

import gc
import gzip
import io
import warnings
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from threadpoolctl import threadpool_info

import pcatool
from pcatool.io.formats.catalogue import open_table
from pcatool.io.storage.locations import origin_at
from pcatool.io.table import Expectation
from pcatool.settings import Reading
from tests.support import ROOT, close, components, full_svd, h5ad, save, variances, write

CELLS = ROOT / "sample_data/cells.h5ad"
SCANPY = [35.21897105, 29.92271344, 12.51282728, 10.59142728]


def counts(rows=90, columns=300, seed=0, level=0.15):
    random = np.random.default_rng(seed)
    values = random.poisson(level * random.lognormal(0, 1, (4, columns))[random.integers(4, size=rows)]).astype(float)
    values[:, 0] += 1
    return values


COUNTS = counts()


def tenx_h5(name, values, kinds=None):
    stored, (rows, columns) = scipy.sparse.csc_array(values.T.astype(np.int32)), values.shape
    with h5py.File(name, "w") as file:
        group = file.create_group("matrix" if kinds else "hg19")
        group.update({part: getattr(stored, part) for part in ("data", "indices", "indptr", "shape")})
        group["barcodes"] = np.array([f"c{at}" for at in range(rows)], "S")
        group["features/name" if kinds else "gene_names"] = np.array([f"v{at}" for at in range(columns)], "S")
        if kinds:
            group["features/feature_type"] = np.array(kinds, "S")
    return name


def market(name, values):
    text = io.BytesIO()
    scipy.io.mmwrite(text, scipy.sparse.coo_array(values))
    return write(name, gzip.compress(text.getvalue()) if name.endswith(".gz") else text.getvalue())


def tenx_folder(prefix, values, kinds=None, packing=".gz"):
    def listing(name, lines):
        text = "\n".join(lines).encode() + b"\n"
        write(f"{prefix}{name}.tsv{packing}", gzip.compress(text) if packing else text)

    market(f"{prefix}matrix.mtx{packing}", values.T)
    ends = [f"\t{kind}" for kind in kinds] if kinds else [""] * values.shape[1]
    listing("features" if kinds else "genes", [f"ID{at}\tv{at}{end}" for at, end in enumerate(ends)])
    listing("barcodes", [f"c{at}" for at in range(len(values))])
    return str(Path(f"{prefix}x").parent)


def npz(name, values, layout="csr"):
    scipy.sparse.save_npz(name, scipy.sparse.coo_array(values).asformat(layout))
    return name


def scattered(values):
    """Out of order, and with every cell stored as two halves."""
    whole = scipy.sparse.csr_array(values[:, ::-1])
    parts = np.repeat(whole.data / 2, 2), np.repeat(values.shape[1] - 1 - whole.indices, 2), 2 * whole.indptr
    return scipy.sparse.csr_array(parts, values.shape)


GENES = ["Gene Expression"] * COUNTS.shape[1]
WRITERS = {
    "h5ad": lambda: h5ad("t.h5ad", scipy.sparse.csr_array(COUNTS)),
    "h5ad by columns": lambda: h5ad("t.h5ad", scipy.sparse.csc_array(COUNTS.astype(np.int8))),
    "h5ad with repeats": lambda: h5ad("t.h5ad", scattered(COUNTS)),
    "dense h5ad": lambda: h5ad("t.h5ad", COUNTS),
    "10x h5": lambda: tenx_h5("t.h5", COUNTS, GENES),
    "early 10x h5": lambda: tenx_h5("t.h5", COUNTS),
    "10x folder": lambda: tenx_folder("t/", COUNTS, GENES),
    "early 10x folder": lambda: tenx_folder("t/", COUNTS, packing=""),
    "10x samples": lambda: tenx_folder("t/a_", COUNTS[:40]) and tenx_folder("t/b_", COUNTS[40:]),
    "mtx": lambda: market("t.mtx", COUNTS),
    "dense mtx": lambda: scipy.io.mmwrite("t.mtx", COUNTS) or "t.mtx",
    **{f"npz {layout}": lambda layout=layout: npz("t.npz", COUNTS, layout) for layout in ("csr", "csc", "coo")},
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_format_in_any_blocks(pca, small_blocks, monkeypatch, writer):
    monkeypatch.setattr("pcatool.io.formats.sparse.layouts.ENTRIES_AT_ONCE", 700)
    monkeypatch.setattr("pcatool.io.formats.sparse.market_entries._CHUNK_BYTES", 5000)
    name, truth = WRITERS[writer](), full_svd(np.log2(COUNTS + 1))
    for cells in (1 << 18, 4000):
        small_blocks(cells)
        close(components(pca("fit", name, "--log", "-k", 3).table), truth.scores[:, :3])
    if Path(name).is_file():
        close(components(pca("fit", "--log", stdin=Path(name).read_bytes()).table), truth.scores[:, :2])


@pytest.mark.parametrize(
    "options",
    [
        "--solver iterative -k 12",
        "--solver eigen --scale",
        "--solver svd --no-center",
        "-k auto --whiten",
        "--step sum:100 --step sqrt --step top:280 --scale-by range",
        "--step l2 --step present:0.1 --step log --step dispersed:20",
        "--step counts:min=0,samples=2 --step snv",
        "--step diff --diagnostics",
        "--weights w --scale --diagnostics",
        "--weights w --solver iterative --rotate varimax",
        "--step center-by:g --categorical g",
        "--robust --drop-rows c3,c7 -x v1:v5",
        "--na-value 9 --normalize sum",
        "--na-value 9 --missing impute",
        "--na-value 0 --missing mean -c v0:v280",
    ],
)
def test_options_give_what_they_do_on_a_dense_table(pca, small_blocks, options):
    obs = {"w": np.arange(90) % 4, "g": list("abc") * 30}
    sparse = h5ad("t.h5ad", scipy.sparse.csr_array(COUNTS), obs)
    dense = save("t.parquet", COUNTS, cell=[f"c{at}" for at in range(90)], **obs)
    small_blocks(9000)
    results = [pca("fit", name, *options.split(), "--label", "w", "--out-dir", name[2:]) for name in (sparse, dense)]
    for result in ("scores", "loadings"):
        pd.testing.assert_frame_equal(*(pd.read_csv(f"{at}/{result}.csv") for at in ("h5ad", "parquet")), atol=1e-6)
    assert results[0].err.count("warning") == results[1].err.count("warning")
    for command in ("transform", "outliers"):  # Each model on the other table.
        crossed = pca(command, sparse, "-m", "parquet/model.json"), pca(command, dense, "-m", "h5ad/model.json")
        pd.testing.assert_frame_equal(*(one.table.select_dtypes(float) for one in crossed), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_any_sparse_matrix_is_exact(small_blocks, seed):
    random = np.random.default_rng(seed)
    values = counts(*random.permutation([random.integers(30, 200), random.integers(450, 700)]), seed, 0.01)
    values *= random.normal(size=values.shape)
    values[:, 3], values[:, 4], values[5] = 0.1, 0, 0
    values[:, 2] = 10.0 ** random.integers(0, 8) + random.normal(size=len(values))
    values[:, 3] = 0.1
    small_blocks(int(random.integers(2000, 50_000)))
    matrix, truth = scipy.sparse.coo_matrix(values), full_svd(values)
    model = pcatool.fit(matrix, 10, solver=["auto", "iterative"][seed % 2])
    np.testing.assert_allclose(model.variance.variance, truth.variances[:10], rtol=1e-9)
    close(model.transform(matrix), truth.scores[:, :10], 1e-6)
    assert not model.loadings.iloc[3:5].to_numpy().any()


@pytest.mark.filterwarnings("ignore:.*equal variances")
def test_a_variance_that_repeats_often_is_found_every_time():
    sizes = np.r_[[3.0] * 30, np.linspace(2, 1, 470)]
    matrix = scipy.sparse.vstack([scipy.sparse.diags_array(sizes), scipy.sparse.diags_array(-sizes)])
    close(pcatool.fit(matrix, 32, solver="iterative").variance.variance, 2 * sizes[:32] ** 2 / 999)


def test_single_cells_give_the_variances_of_scanpy(pca):
    """From scanpy 1.11: normalize_total to 1e4, log1p, 300 highly_variable_genes and pca, in float64."""
    steps = "--step sum:10000 --step log:base=e --step dispersed:300".split()  # noqa: SIM905
    np.testing.assert_allclose(variances(pca, CELLS, *steps, "-k", 4), SCANPY, rtol=1e-6)
    table = pca("fit", CELLS, *steps).table
    assert list(table) == ["cell", "kind", "total", "PC1", "PC2"] and set(table.kind) == {"B", "NK", "T"}
    pca("fit", CELLS, *steps, "--report", "r.html", "--color-by", "kind")


def test_other_commands(pca):
    sparse, dense = h5ad("t.h5ad", scipy.sparse.csr_array(COUNTS)), save("t.parquet", COUNTS)
    ours, theirs = (pd.DataFrame(pca.json("columns", name)["columns"])[:300] for name in (sparse, dense))
    pd.testing.assert_frame_equal(ours, theirs)
    close(pca("outliers", sparse).table.t2, pca("outliers", dense).table.t2)
    close(pca("impute", sparse).table.iloc[:, :300], COUNTS)
    for number, part in enumerate(np.split(COUNTS, 2)):
        pca("fit", npz(f"{number}.npz", part), "--mergeable", "--save-model", f"{number}.json")
    close(pca.json("merge", "0.json", "1.json", "--save-model", "m.json")["explained_variance"], variances(pca, dense))


def test_samples_in_columns(pca, small_blocks):
    small_blocks(4000)
    for values in (counts(270, 280), counts(20, 280)):
        result = pca("fit", market("t.mtx", values.T), "--transpose", "--log").table
        close(components(result), full_svd(np.log2(values + 1)).scores[:, :2])


def test_one_matrix_or_kind_is_chosen_and_the_others_named(pca):
    name = h5ad("t.h5ad", scipy.sparse.csr_array(COUNTS), twice=2 * COUNTS)
    assert "for twice, give --sheet" in pca("fit", name).err and "it has X, twice" in pca.error(
        "fit", name, "--sheet", "y"
    )
    close(variances(pca, name, "--sheet", "twice"), 4 * full_svd(COUNTS).variances[:2])
    kinds = ["Antibody Capture"] * 20 + GENES[20:]
    for name in (tenx_h5("t.h5", COUNTS, kinds), tenx_folder("t/", COUNTS, kinds)):
        close(variances(pca, name), full_svd(COUNTS[:, 20:]).variances[:2])
        close(variances(pca, name, "--sheet", "antibody capture"), full_svd(COUNTS[:, :20]).variances[:2])


@pytest.mark.parametrize(("cell", "cause"), [(-1, "logarithm"), (np.inf, "infinite"), (np.nan, "missing")])
def test_a_bad_cell_is_named(pca, cell, cause):
    values = COUNTS.copy()
    values[41, 7] = cell
    arguments = "fit", h5ad("t.h5ad", scattered(values)), "--log", "--missing", "error"
    error = pca(*arguments, code=1).err
    assert 'row 42, column "v7"' in error and cause in error


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("1 1 1\n2 2 2\n", "promises 3 entries"),
        ("1 1 1\n2 2 2\n3 1 5\n3 2 1\n", "promises 3 entries"),
        ("1 1 1\n2 2 2\n4 1 5\n", "line 5: Row index out of bounds"),
        ("1 1 1 7\n2 2\n3 1 5\n", "line 3"),
        *(
            (f"1 2 1\n\n{entry}\n3 1 5\n", f'line 5: "{entry}" is not an entry')
            for entry in ("3 2.0 7", "1 1 1.234.567", "1 1 1e", "2 2 2,5", "1 1 1-2", "1 1 nanf", "1e0 1 1", "1 1 é")
        ),
    ],
)
def test_a_damaged_matrix_market_file_is_refused(pca, monkeypatch, entries, cause):
    monkeypatch.setattr("pcatool.io.formats.sparse.market_entries._CHUNK_BYTES", 7)
    assert cause in pca.error("fit", write("t.mtx", f"%%MatrixMarket matrix coordinate real general\n3 2 3\n{entries}"))


@pytest.mark.parametrize(("part", "value"), [("indices", 300), ("indices", -1), ("indptr", 10**6)])
def test_a_damaged_index_is_refused(pca, part, value):
    with h5py.File(h5ad("t.h5ad", scipy.sparse.csr_array(COUNTS)), "r+") as file:
        file["X"][part][50] = value
    assert "damaged" in pca.error("fit", "t.h5ad")


def test_incomplete_inputs_are_refused(pca):
    assert "damaged" in pca.error("fit", write("cut.h5ad", CELLS.read_bytes()[:-2000]))
    h5py.File("other.h5", "w").close()
    assert "neither .h5ad nor" in pca.error("fit", "other.h5")
    folder = tenx_folder("t/", COUNTS, packing="")
    write("t/barcodes.tsv", "c1\n")
    assert "barcodes.tsv has 1 line" in pca.error("fit", folder)
    Path("t/barcodes.tsv").unlink()
    assert "no barcodes.tsv" in pca.error("fit", folder)
    assert ".tocsr()" in pca.error("fit", npz("t.npz", np.eye(3), "dia"))


def test_no_name_is_lost(pca):
    table = pca("fit", h5ad("t.h5ad", scipy.sparse.csr_array(COUNTS), {"cell": np.arange(90), "v3": np.ones(90)})).table
    assert list(table)[:3] == ["obs_names", "cell", "v3_2"] and table.obs_names[4] == "c4"
    for sample in ("GSM1", "GSM2"):
        tenx_folder(f"t/{sample}_", COUNTS[:3, :4], packing="")
        write(f"t/{sample}_genes.tsv", "1\ta\n2\tb\n3\ta\n4\ta\n")
    assert pca("fit", "t", "-k", 1).table["sample"].tolist() == ["GSM1"] * 3 + ["GSM2"] * 3
    assert pcatool.fit("t", 1).features == ["a", "b", "a-1", "a-2"]
    assert "does not write" in pca.error("fit", "t", "-o", "s.loom", code=2)


SMALL = COUNTS[:12, :5] + np.arange(60).reshape(12, 5) % 7
SMALL_VARIANCES = full_svd(SMALL).variances[:2]


def test_numbers_in_every_form_that_matrix_market_allows(pca):
    entries = "1 1 +1.5E+01\r\n\r\n  2\t2   -.5 \r\n3 1 2.\r\n3 2 1e-1"
    name = write("t.mtx", f"%%MatrixMarket MATRIX Coordinate Real General\r\n%\r\n3 2 4\r\n{entries}")
    close(variances(pca, name), full_svd([[15, 0], [0, -0.5], [2, 0.1]]).variances)


@pytest.mark.parametrize(("symmetry", "sign"), [("symmetric", 1), ("skew-symmetric", -1)])
def test_an_array_of_which_one_triangle_is_stored(pca, monkeypatch, symmetry, sign):
    monkeypatch.setattr("pcatool.io.formats.sparse.market_entries._CHUNK_BYTES", 9)
    values = SMALL[:5] + sign * SMALL[:5].T
    scipy.io.mmwrite("t.mtx", values, symmetry=symmetry)
    close(components(pca("fit", "t.mtx").table), full_svd(values).scores[:, :2])


def test_scipy_reads_with_the_threads_of_jobs(pca, monkeypatch):
    threads, read = set(), scipy.io.mmread

    def watched(text, **options):
        threads.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "scipy")
        return read(text, **options)

    monkeypatch.setattr(scipy.io, "mmread", watched)
    pca("fit", market("t.mtx", SMALL), "-j", 1)
    assert threads == {1}


def test_no_file_is_left_open():
    packed = write("t.h5ad.gz", gzip.compress(Path(h5ad("t.h5ad", scipy.sparse.csc_array(SMALL))).read_bytes()))
    names = [packed, market("t.mtx", SMALL), npz("t.npz", SMALL)]
    with warnings.catch_warnings(record=True, action="always", category=ResourceWarning) as caught:
        for name in names:
            close(pcatool.fit(name, 2).variance.variance, SMALL_VARIANCES)
        gc.collect()
    assert not caught


def with_raw(name, values):
    with h5py.File(name, "r+") as file:
        file["raw/X"] = values
        file.copy("var", "raw/var")
    return name


def test_a_layer_never_takes_the_place_of_x_or_raw(pca):
    name = with_raw(h5ad("t.h5ad", SMALL, X=2 * SMALL, raw=3 * SMALL, **{"1": 4 * SMALL}), 5 * SMALL)
    close(variances(pca, name), SMALL_VARIANCES)
    for sheet, factor in {"X": 1, "layers/X": 2, "layers/raw": 3, "layers/1": 4, "raw": 5}.items():
        close(variances(pca, name, "--sheet", sheet), factor**2 * SMALL_VARIANCES)


@pytest.mark.parametrize(
    ("matrix", "raw", "layers", "sheet", "is_logged", "counts_sheet"),
    [
        (np.log1p(SMALL), SMALL, {"spliced": SMALL, "counts": SMALL}, None, True, "counts"),
        (np.log1p(SMALL), SMALL, {"spliced": SMALL}, "raw", False, "raw"),
        (np.log1p(SMALL), np.log1p(SMALL), {"raw": SMALL}, "raw", True, "layers/raw"),
        (np.log1p(SMALL), 99.9 * SMALL, {"counts": SMALL / 3}, "raw", False, ""),
        (np.log1p(SMALL), SMALL, {"shares": SMALL / 99}, "shares", False, "raw"),
        (SMALL, SMALL, {}, None, False, "X"),
    ],
)
def test_which_matrix_holds_logarithms_and_which_counts(matrix, raw, layers, sheet, is_logged, counts_sheet):
    def opened():
        return open_table(origin_at("t.h5ad"), Reading(sheet=sheet), Expectation())

    with_raw(h5ad("t.h5ad", scipy.sparse.csr_array(matrix), **layers), raw)
    assert not opened().is_logged
    with h5py.File("t.h5ad", "r+") as file:
        file.create_group("uns/log1p")
    assert (opened().is_logged, opened().counts_sheet) == (is_logged, counts_sheet)


def test_biotypes_are_no_kinds_of_feature(pca):
    folder = tenx_folder("t/", SMALL, packing="")
    write("t/genes.tsv", "1\tA\tlncRNA\n2\tA\tprotein_coding\n3\tA-1\tprotein_coding\n4\tB\n5\tA\tmiRNA\n")
    document = pca.json("fit", folder)
    assert document["features"] == ["A", "A-2", "A-1", "B", "A-3"]  # As anndata's var_names_make_unique has them.
    close(document["explained_variance"], SMALL_VARIANCES)
    close(variances(pca, folder, "--sheet", "protein_coding"), full_svd(SMALL[:, 1:3]).variances)


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_attributes_as_other_writers_store_them(pca, layout):
    name = h5ad("t.h5ad", scipy.sparse.coo_array(SMALL).asformat(layout), {"kind": list("ab") * 6})
    with h5py.File(name, "r+") as file:
        file["X"].attrs["encoding-type"] = np.bytes_(f"{layout}_matrix")
        file["obs"].attrs.update({"_index": np.array(["_index"], "S"), "column-order": np.bytes_("kind")})
        file["var"].attrs.update({"_index": np.bytes_("_index"), "column-order": h5py.Empty("f")})
    table = pca("fit", name).table
    assert table.kind.tolist() == list("ab") * 6
    close(components(table), full_svd(SMALL).scores[:, :2])
    with h5py.File(name, "r+") as file:
        file["X"].attrs.clear()
        file["X"].attrs.update({"h5sparse_format": layout, "h5sparse_shape": SMALL.shape})
    close(variances(pca, name), SMALL_VARIANCES)


@pytest.mark.parametrize(("code", "codec"), [(32015, "zstd"), (32001, "blosc")])
def test_a_missing_plug_in_is_no_damage(pca, code, codec):
    with h5py.File(h5ad("t.h5ad", SMALL), "r+") as file:
        file.create_dataset("layers/counts", SMALL.shape, "f", compression=code, allow_unknown_filter=True)
    close(variances(pca, "t.h5ad"), SMALL_VARIANCES)
    error = pca.error("fit", "t.h5ad", "--sheet", "counts")
    assert f"compressed with {codec}" in error and "hdf5plugin" in error


@pytest.mark.parametrize("marker", [".zgroup", "zarr.json"])
def test_zarr_is_named(pca, marker):
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.write(write(f"all/t.zarr/{marker}", "{}"))
        archive.write(write("all/t.zarr/X/0.0", b"\2\1\x21\4"))
    for name in ("all/t.zarr", "all", "t.zip"):
        assert "is a Zarr store" in pca.error("fit", name)


def test_plinks_binary_genotypes_are_named(pca):
    assert "--recode A" in pca.error("fit", write("t.bed", b"\x6c\x1b\x01\xdc\x0f\xe7\x0f"))


@pytest.mark.parametrize("matrix", [SMALL[4:], scipy.sparse.csr_array(SMALL[4:])])
def test_text_and_then_a_single_cell_file(pca, matrix):
    text = save("a.csv", SMALL[:4], cell=list("pqrs"), batch=list("uuvv"))
    table = pca("fit", text, h5ad("b.h5ad", matrix, {"batch": list("wx") * 4})).table
    assert table.cell.tolist()[3:5] == ["s", "c0"]
    close(components(table), full_svd(SMALL).scores[:, :2])
