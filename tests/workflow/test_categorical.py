from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pcatool
from tests.support import PENGUINS, close, components, full_svd, parquet, planted, save, variances, write

# From FactoMineR 2.7, on the complete rows of the penguins.
FAMD = [4.2010032840, 1.9977897024, 1.4080975630, 0.6990082825, 0.2885239406]
MCA = [36.212555252, 28.901358240, 19.991334999, 11.103666767, 3.791084742]
MIXED = "name,x,pain,ok\na,1,None,True\nb,2,mild,False\nc,4,None,True\nd,3,bad,False\ne,7,mild,True\nf,5,bad,True\n"


@pytest.mark.parametrize("solver", ["eigen", "svd", "iterative"])
def test_famd_and_mca(pca, small_blocks, solver):
    small_blocks(300)
    fit = PENGUINS, "--categorical", "all", "-k", 5, "--solver", solver
    close(variances(pca, *fit, "--scale", "--label", "year"), FAMD)
    close(pca.json("fit", *fit, "-c", "species,island,sex")["explained_variance_ratio"], np.divide(MCA, 100))


def test_a_pipe_and_python_give_the_same(pca):
    options = "--categorical", "all", "--scale", "-x", "year"
    close(variances(pca, *options, stdin=PENGUINS.read_bytes()), FAMD[:2])
    frame = pd.read_csv(PENGUINS).dropna().astype({"island": "category"})
    model = pcatool.fit(frame, categorical="all", scale=True, exclude="year")
    close(model.transform(frame).var(), FAMD[:2])


def test_all_passes_over_ids_dates_and_labels(pca):
    rows = [f"n{n},s{n % 4},2026-01-0{n % 3 + 1},{'ab'[n % 2]},{'uv'[n > 4]},{n % 3 + 9},{n * n}" for n in range(12)]
    name = write("t.csv", "\n".join(["name,site_id,day,kind,arm,code,x", *rows, ""]))
    found = pca.json("fit", name, "--categorical", "all,code", "--label", "arm")
    assert found["features"] == ["x", "kind=a", "kind=b", "code=9", "code=10", "code=11"]
    assert found["labels"] == ["name", "site_id", "day", "arm"]
    both = pca("fit", name, "--categorical", "kind", "--label", "kind", "--loadings", "l.csv", "-o", "-")
    assert "kind" in both.table and "kind=a" in Path("l.csv").read_text()


def test_the_model_keeps_the_levels_in_every_format(pca):
    pca("fit", write("t.csv", MIXED), "--categorical", "all", "--step", "log", "-k", "all", "--out-dir", "out")
    table = pd.read_csv("t.csv", keep_default_na=False)
    table[::-1].iloc[:, ::-1].to_parquet("t.parquet", index=False)
    close(components(pca("transform", "t.parquet", "-m", "out/model.json").table)[::-1], components("out/scores.csv"))
    back = pca("reconstruct", "out/scores.csv", "-m", "out/model.json", "--digits", 6).out
    assert back.replace(".0", "") == MIXED


def test_an_unseen_level_is_a_missing_cell(pca):
    pca("fit", write("t.csv", MIXED), "--categorical", "pain", "--save-model", "m.json")
    new = write("new.csv", "name,x,pain\ng,2,awful\nh,2,\ni,2,mild\n")
    dropped = pca("transform", new, "-m", "m.json")
    assert "not seen count as missing cells, in pain (1)" in dropped.err and "cells in pain (2)" in dropped.err
    assert dropped.table["PC1"].isna().tolist() == [True, True, False]
    filled = components(pca("transform", new, "-m", "m.json", "--missing", "mean").table)
    assert np.isfinite(filled).all() and (filled[0] == filled[1]).all()
    assert 'lacks the column "pain"' in pca.error("transform", write("new.csv", "x\n1\n2\n"), "-m", "m.json")


def test_thousands_of_levels_are_refused_by_name(pca):
    name = save("t.csv", planted(3000, 2), town=[f"t{n % 1500}" for n in range(3000)])
    assert '"town" has more than 1,000 levels' in pca.error("fit", name, "--categorical", "town")


def test_truths_chosen_as_features_are_ones_and_zeros(pca):
    expected = full_svd([[1, 1], [2, 0], [4, 1], [3, 0], [7, 1], [5, 1]]).scores
    x, ok = [1, 2, 4, 3, 7, 5], [True, False, True, False, True, True]
    names = write("a.csv", MIXED), write("b.csv", MIXED.replace("True", "TRUE")), parquet(x=x, ok=ok)
    for name in (*names, parquet("text.parquet", x=x, ok=list(map(str, ok)))):
        close(components(pca("fit", name, "-c", "x,ok", "--save-model", "m.json", "-o", "-").table), expected)
        close(components(pca("transform", "a.csv", "-m", "m.json").table), expected)
    assert '"TRUE" is not a number' in pca.error("fit", write("t.csv", "x,y\n1,2\n2,5\nTRUE,1\n4,4\n"), "-c", "x,y")


@pytest.mark.parametrize("missing", ["mean", "impute"])
def test_a_column_that_a_new_file_lacks_is_missing(pca, missing):
    values = planted(40, 5)
    pca("fit", whole := save("t.csv", values), "--save-model", "m.json")
    gappy = values.copy()
    gappy[:, 2] = np.nan
    pd.read_csv(save("gaps.csv", gappy)).drop(columns="v2").to_parquet("lacks.parquet")
    applied = "-m", "m.json", "--missing", missing
    found = pca("transform", "lacks.parquet", whole, *applied)
    close(found.table, pca("transform", "gaps.csv", whole, *applied).table)
    close(pca("transform", whole, "lacks.parquet", *applied).table[40:], found.table[:40])
    assert "lacks.parquet lacks 1 of the model's 5 columns, so their cells count as missing: v2" in found.err
    assert "--missing impute" in pca.error("transform", "lacks.parquet", "-m", "m.json")
    assert "lacks the columns" in pca.error("transform", write("other.csv", "p,q\n1,2\n"), *applied)


def test_outliers_estimates_a_lacking_column_only_when_told(pca):
    pca("fit", save("t.csv", values := planted(40, 5)), "--save-model", "m.json")
    judge = "outliers", save("new.csv", values[:, :4]), "-m", "m.json"
    assert 'lacks the column "v4"' in pca.error(*judge)
    assert "v4" not in pca(*judge, "--missing", "impute").data.decode()


def test_missing_error_stops_at_a_level_too(pca):
    fit = "--categorical", "pain", "--missing", "error"
    assert 'line 3, column "pain"' in pca.error("fit", write("t.csv", MIXED.replace("2,mild", "2,")), *fit)
    pca("fit", write("t.csv", MIXED), *fit, "--save-model", "m.json")
    assert 'line 2, column "pain"' in pca.error("transform", write("new.csv", "x,pain\n1,awful\n"), "-m", "m.json")


def test_as_many_rows_as_numeric_columns(pca):
    assert pca.json("fit", save("t.csv", planted(4, 4), g=list("abab")), "--categorical", "g")["rows_used"] == 4
