"""Vectors in text, arrays in archives, and arrays as results."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support import close, components, full_svd, parquet, planted, save, write

VALUES = planted(20, 3)
SCORES = full_svd(VALUES).scores[:, :2]


def in_cells(cells, **others):
    pd.DataFrame({"v": cells} | others).to_csv("t.csv", index=False)
    return "t.csv"


@pytest.fixture
def list_model(pca):
    pca("fit", parquet(v=VALUES.tolist()), "--save-model", "m.json")
    return "m.json"


def test_vectors_stand_beside_plain_columns(pca):
    close(components(pca("fit", in_cells(VALUES[:, :2].tolist(), z=VALUES[:, 2])).table), SCORES)


@pytest.mark.parametrize(
    ("cell", "complaint"),
    [("[1, 2]", "a list of 2"), ("[1, x, 2]", '"x" in the list'), ("[1, 2, 3", "brackets"), ("[1, ..., 2]", "numpy")],
)
def test_a_bad_vector_is_located(pca, cell, complaint):
    error = pca.error("fit", in_cells([*VALUES.tolist(), cell]))
    assert 'line 22, column "v"' in error and complaint in error


def test_lists_of_many_lengths_are_labels(pca):
    cells = [str(list(range(2 + row % 4))) for row in range(20)]
    assert pca("fit", in_cells(cells, x=VALUES[:, 0], y=VALUES[:, 1])).table.v.tolist() == cells


def test_impute_fills_a_vector_as_a_vector(pca):
    cells = pca("impute", in_cells([*VALUES.tolist(), ""], z=[*VALUES[:, 0], 0])).table.v
    filled = np.array([json.loads(cell) for cell in cells])
    assert filled.shape == (21, 3) and np.array_equal(filled[:20], VALUES) and np.isfinite(filled).all()


def test_a_model_of_a_list_takes_any_array_of_its_width(pca, list_model):
    np.save("t.npy", VALUES)
    np.savetxt("bare.csv", VALUES, delimiter=",")
    write("t.jsonl", "".join(f"{row}\n" for row in VALUES.tolist()))
    for name in ("t.npy", "bare.csv", "t.jsonl", in_cells(VALUES.tolist())):
        close(pca("transform", name, "-m", list_model).table, SCORES)
    np.save("wide.npy", planted(5, 4))
    assert "4 columns without names, and the model needs 3" in pca.error("transform", "wide.npy", "-m", list_model)


def test_a_model_of_named_columns_takes_no_bare_array(pca):
    pca("fit", save("t.csv", VALUES), "--save-model", "m.json")
    np.save("t.npy", VALUES)
    assert "lacks the columns" in pca.error("transform", "t.npy", "-m", "m.json")


def test_several_arrays_need_a_name(pca):
    np.savez("t.npz", y=np.arange(20), X=VALUES)
    assert pca.cure("fit", "t.npz") == ["--sheet", "X"]
    close(pca("fit", "t.npz", "--sheet", 2).table, SCORES)
    assert "its arrays are y, X" in pca.error("fit", "t.npz", "--sheet", "Z")


def test_objects_are_refused(pca):
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("unpickled"),)

    np.savez("t.npz", np.array([[Trap()]]))
    assert "not a matrix of real numbers" in pca.error("fit", "t.npz") and not Path("unpickled").exists()


def test_scores_as_an_array(pca, small_blocks):
    small_blocks(12)
    table = save("t.csv", VALUES, name=[f"s{row}" for row in range(20)])
    assert "it lacks name" in pca("fit", table, "-k", 3, "-o", "s.npy", "--save-model", "m.json").err
    close(np.load("s.npy"), full_svd(VALUES).scores)
    back = pca("reconstruct", "s.npy", "-m", "m.json", "--output-format", "npy", "--strict")
    close(np.load(io.BytesIO(back.data)), VALUES)
    for command in (["outliers", "-m", "m.json"], ["impute"]):
        assert "not a matrix" in pca.error(*command, table, "-o", "lost.npy") and not Path("lost.npy").exists()


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "t.csv"])
def test_a_model_of_an_array_takes_a_list_column_of_its_width(pca, name):
    values = planted(9, 3)
    np.save("t.npy", values)
    pca("fit", "t.npy", "--save-model", "m.json")

    def saved(**lists):
        frame = pd.DataFrame({"name": list("abcdefghi")} | {key: rows.tolist() for key, rows in lists.items()})
        if name == "t.jsonl":
            frame.to_json(name, orient="records", lines=True, double_precision=15)
        else:
            getattr(frame, f"to_{name[2:]}")(name, index=False)
        return name

    table = pca("transform", saved(short=values[:, :2], v=values), "-m", "m.json").table
    assert table.name.tolist() == list("abcdefghi")
    close(components(table), full_svd(values).scores[:, :2])
    for lists in ({"v": values[:, :2]}, {"v": values, "w": values}):
        assert "lacks the columns" in pca.error("transform", saved(**lists), "-m", "m.json")
