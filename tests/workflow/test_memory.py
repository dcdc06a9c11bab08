"""Memory and cores: what --memory promises, what files claim, and what a container allows."""

import gzip
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import xlsxwriter
from sklearn.decomposition import PCA

from pcatool.workflow.run import resources as cores
from tests.support import A_VALUES, A_VARIANCES, COMMAND, PATIENCE, close, components, full_svd, planted, save, write

MIB = 1 << 20
# A child's peak starts at its parent's size, so a small process stands between.
CAPPED = f"""
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
code = subprocess.call(sys.argv[1:], timeout={PATIENCE})
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


def capped(*arguments, code=0):
    """The document of a run, which must stay within --memory and the libraries' share."""
    command = [sys.executable, "-c", CAPPED, COMMAND, *arguments, "--memory", "32MiB", "-j", "2", "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    document, peak = done.stdout.rstrip().rsplit("\n", 1)
    assert int(peak) * 1024 < (32 + 300) * MIB
    return json.loads(document)


@pytest.mark.parametrize("stored", ["plain", "in a dictionary", "as a category"])
def test_long_text_stays_within_the_budget(stored):
    values, pick = planted(60_000, 2), np.arange(60_000, dtype=np.int32) % 7
    texts = pa.DictionaryArray.from_arrays(pick, [str(number) * 4000 for number in range(7)])
    texts = texts.cast(pa.string()) if stored == "plain" else texts
    table = pa.table({"text": texts, "x": values[:, 0], "y": values[:, 1]})
    options = {"use_dictionary": stored != "plain", "store_schema": stored == "as a category"}
    pq.write_table(table, "t.parquet", compression="zstd", **options)
    capped("fit", "t.parquet", "-o", "s.csv.zst")
    scores = pa.csv.read_csv("s.csv.zst", convert_options=pa.csv.ConvertOptions(include_columns=["PC1", "PC2"]))
    close(components(scores.to_pandas()), full_svd(values).scores)


@pytest.mark.parametrize(
    ("levels", "length", "rows", "output"), [(400, 1, 100_000, "r.parquet"), (4, 4000, 60_000, "r.csv.zst")]
)
def test_reconstructed_categories_stay_within_the_budget(pca, levels, length, rows, output):
    names = np.array([f"l{level}" * length for level in range(levels)], object)
    table = pd.DataFrame({"x": planted(1200, 1)[:, 0], "kind": names[np.arange(1200) % levels]})
    table.to_parquet("t.parquet")
    pca("fit", "t.parquet", "--categorical", "kind", "--save-model", "m.json", "-o", "few.parquet", "-k", 2)
    pca("reconstruct", "few.parquet", "-m", "m.json", "-o", "expected.parquet")
    repeated = np.arange(rows) % 1200
    pq.write_table(pq.read_table("few.parquet", columns=["PC1", "PC2"]).take(repeated), "s.parquet")
    capped("reconstruct", "s.parquet", "-m", "m.json", "-o", output)
    only_x = pa.csv.ConvertOptions(include_columns=["x"])
    result = pq.read_table(output) if output == "r.parquet" else pa.csv.read_csv(output, convert_options=only_x)
    close(result["x"], pq.read_table("expected.parquet")["x"].take(repeated))


def test_a_label_does_not_keep_its_whole_batch(pca):
    values = planted(400, 300)
    batch = pq.read_table(save("t.parquet", values, name=[f"s{row}" for row in range(400)]))
    with pa.ipc.new_stream("t.arrows", batch.schema) as stream:
        for _ in range(280):
            stream.write_table(batch)
    pca("fit", "t.parquet", "--save-model", "m.json")
    capped("transform", "t.arrows", "-m", "m.json", "-o", "s.parquet")
    os.remove("t.arrows")
    close(components("s.parquet"), np.tile(full_svd(values).scores[:, :2], (280, 1)))


@pytest.mark.parametrize("command", ["reconstruct", "impute"])
def test_json_lines_with_long_names_stay_within_the_budget(pca, command):
    values = planted(16_000, 8, rank=2, noise=0)
    pd.DataFrame(values, columns=[letter * 1000 for letter in "abcdefgh"]).to_parquet("t.parquet")
    pca("fit", "t.parquet", "--save-model", "m.json", "-o", "s.parquet")
    inputs = ["s.parquet", "-m", "m.json"] if command == "reconstruct" else ["t.parquet"]
    capped(command, *inputs, "-o", "r.jsonl.zst")
    close(pa.json.read_json("r.jsonl.zst").to_pandas(), values)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((10**12, 2), "does not hold"), ((2, 10**12), "columns"), ((0, 10**12), "columns"), ((10**12, 0), "no rows")],
)
def test_an_npy_header_is_checked_against_its_file(shape, cause):
    with open("t.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
        file.write(bytes(400 if all(shape) else 0))
    assert cause in capped("fit", "t.npy", code=1)["error"]


def test_a_sparse_table_is_never_dense():
    """Dense, it would take 24 GB."""
    random = np.random.default_rng(0)
    places = np.arange(150_000).repeat(20), random.zipf(1.3, 3_000_000) % 20_000
    matrix = scipy.sparse.csc_array((np.ones(3_000_000), places), (150_000, 20_000))
    scipy.sparse.save_npz("t.npz", matrix, compressed=False)
    truth = PCA(2, svd_solver="arpack").fit(matrix.log1p()).explained_variance_
    close(capped("fit", "t.npz", "--step", "log:base=e", "-o", "s.parquet")["explained_variance"], truth)


def test_long_lines_of_text_stay_within_the_budget():
    values, note = planted(40_000, 2), "n" * 4000
    with gzip.open("t.csv.gz", "wt", compresslevel=1) as file:
        file.writelines(["note,x,y\n", *(f"{note},{x!r},{y!r}\n" for x, y in values.tolist())])
    close(capped("fit", "t.csv.gz", "-o", "s.csv.zst")["explained_variance"], full_svd(values).variances)


@pytest.mark.parametrize("line", [b"#\n", b"# a remark\n"])
def test_gigabytes_of_comments_are_refused_quickly(line):
    write("t.csv.gz", gzip.compress(line * (MIB // len(line))) * 3000)
    assert "nothing but comments" in capped("fit", "t.csv.gz", code=1)["error"]


def test_a_stray_cell_in_a_far_corner():
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet("Notes").write("CM1048576", 1)
        sheet = book.add_worksheet("Data")
        for number, row in enumerate([["x", "y"], *A_VALUES.tolist()]):
            sheet.write_row(number, 0, row)
    close(capped("fit", "t.xlsx")["explained_variance"], A_VARIANCES)
    assert "1,048,576 rows of 91 columns" in capped("fit", "t.xlsx", "--sheet", "Notes", code=1)["error"]


def test_a_stray_cell_in_an_open_document_sheet():
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    gap = '<table:table-row table:number-rows-repeated="1048574"><table:table-cell/></table:table-row>'
    far = f'<table:table-row><table:table-cell table:number-columns-repeated="90"/>{cell}</table:table-row>'
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        rows = f"<table:table-row>{cell}</table:table-row>{gap}{far}{gap}"
        archive.writestr("content.xml", f'<office:body><table:table table:name="s">{rows}</table:table></office:body>')
    assert "1,048,576 rows of 91 columns" in capped("fit", "t.ods", code=1)["error"]


@pytest.fixture
def container(monkeypatch):
    def make(membership, limits):
        monkeypatch.setattr(cores, "_MEMBERSHIP", write("membership", membership))
        monkeypatch.setattr(cores, "_GROUPS", "groups")
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
        for path, limit in limits.items():
            write(f"groups/{path}", f"{limit}\n")

    return make


def test_limits_above_a_cgroup_of_version_2(container):
    limits = {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000", "a/memory.max": 700 * MIB}
    container("0::/a/b\n", limits | {"a/b/memory.max": "max", "c/memory.max": MIB})
    assert (cores.usable_cores(), cores.default_memory()) == (2, 300 * MIB)


def test_limits_above_a_cgroup_of_version_1(container):
    limits = {"cpu/a/cpu.cfs_quota_us": 300000, "cpu/a/b/cpu.cfs_quota_us": -1, "memory/m/memory.limit_in_bytes": MIB}
    periods = {f"cpu/{group}/cpu.cfs_period_us": 100000 for group in ("a", "a/b")}
    container("4:memory:/m/n\n3:cpuset:/\n2:cpu,cpuacct:/a/b\n0::/\n", limits | periods)
    assert (cores.usable_cores(), cores.default_memory()) == (3, 16 * MIB)


def test_without_limits(container):
    container("4:memory:/\n", {"memory/memory.limit_in_bytes": 2**63 - 4096})
    assert (cores.usable_cores(), cores.default_memory()) == (64, 1024 * MIB)


def test_the_default_budget_fits_the_container(pca, container):
    container("0::/\n", {"memory.max": 324 * MIB})
    np.save("t.npy", planted(1200, 1200))
    assert "--memory allows 18 MiB" in pca.error("fit", "t.npy", "--solver", "eigen", "-j", 2)
    pca("fit", "t.npy", "--solver", "eigen", "--memory", "1GiB", "-j", 2)
