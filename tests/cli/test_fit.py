from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support import (
    A_SCALED_VARIANCES,
    A_VALUES,
    A_VARIANCES,
    PENGUINS,
    WINE,
    A,
    close,
    components,
    files,
    full_svd,
    planted,
    save,
    write,
)


def test_scores_go_to_a_pipe_and_the_summary_to_stderr(pca, a_csv):
    result = pca("fit", a_csv)
    close(result.table, full_svd(A_VALUES).scores)
    assert "5 rows, 2 features" in result.err and "58.8%" in result.err and "█" in result.err
    assert list(files()) == [a_csv]


def test_out_dir_holds_the_four_outputs(pca, a_csv):
    result = pca("fit", a_csv, "--out-dir", "new/dir")
    assert result.out == "" and "new/dir/model.json" in result.err
    assert {path.name for path in Path("new/dir").iterdir()} == {
        "scores.csv",
        "loadings.csv",
        "variance.csv",
        "model.json",
    }
    loadings, variance = pd.read_csv("new/dir/loadings.csv"), pd.read_csv("new/dir/variance.csv")
    assert list(loadings) == ["feature", "PC1", "PC2"]
    assert list(variance) == ["component", "variance", "ratio", "cumulative"]
    close(loadings.PC1, [0.9458732, -0.32453643], 1e-7)
    close(variance.variance, A_VARIANCES)


def test_only_the_named_output_reaches_stdout(pca, a_csv):
    assert pca("fit", a_csv, "--save-model", "m.json").out == ""
    assert pca("fit", a_csv, "--variance", "-").rows[0][0] == "component"
    assert "same place" in pca.error("fit", a_csv, "-o", "-", "--json", code=2)


def test_json_document(pca):
    result = pca("fit", PENGUINS, "--scale", "-x", "year", "--json")
    document = pca.json("fit", PENGUINS, "--scale", "-x", "year")
    assert (document["rows_read"], document["rows_used"], document["solver"]) == (344, 342, "eigen")
    assert document["labels"] == ["species", "island", "sex"]
    assert document["ignored"] == [{"name": "year", "reason": "excluded with -x"}]
    close(document["explained_variance"], [2.7537551, 0.7725168], 1e-6)
    close(document["total_variance"] - sum(document["explained_variance"]), document["reconstruction_error"])
    assert result.err == f"warning: {document['warnings'][0]}\n"


@pytest.mark.parametrize(("offset", "dtype"), [(1e9, np.float64), (1e4, np.float32)])
def test_an_offset_costs_no_digits(pca, offset, dtype):
    name = save("t.parquet", (np.tile(np.eye(2), (10, 1)) + offset).astype(dtype))
    close(pca.json("fit", name)["explained_variance"], [0.52631579])


def test_tied_weights_get_the_same_signs_in_every_row_order():
    import pcatool

    rows = np.array([[1, 9], [2, 7], [3, 8], [4, 3], [5, 1]])
    fits = (pcatool.fit(pd.DataFrame(np.array(order), columns=["x", "y"]), scale=True) for order in permutations(rows))
    assert {tuple(np.sign(fit.loadings.to_numpy()).ravel()) for fit in fits} == {(1, 1, -1, 1)}


@pytest.mark.parametrize("cuts", [[1], [4], [1, 2, 3, 4]])
def test_several_files_are_one_table(pca, cuts):
    names = [save(f"{at}.csv", part) for at, part in enumerate(np.split(A_VALUES, cuts))]
    close(pca.json("fit", *names)["explained_variance"], A_VARIANCES)


def test_int32_does_not_overflow(pca):
    name = save("t.parquet", np.array([[100000], [200000], [300000]], np.int32))
    assert pca.json("fit", name)["explained_variance"] == [1e10]


def test_k_above_the_rank_gives_the_maximum(pca):
    derived = save("t.csv", np.column_stack([A_VALUES, A_VALUES.sum(axis=1)]))
    assert "maximum is 2" in pca.error("fit", derived, "-k", 3, "--whiten")
    short = save("short.csv", [[1, 2, 3, 4], [2, 1, 0, 5], [4, 4, 1, 0]])
    close(pca.json("fit", short)["explained_variance"], [11.0926764, 2.90732361])
    assert "maximum is 2" in pca.error("fit", short, "-k", 3)


def test_a_constant_column_is_named_and_weighs_nothing(pca):
    name = save("t.csv", np.column_stack([[*A_VALUES, (7, 4)], [0.1] * 6]))
    result = pca("fit", name, "--scale", "--loadings", "-")
    assert "constant   v2" in result.err and result.rows[3] == ["v2", "0.0", "0.0"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,y\n1,2\n1,2\n1,2\n", "every column is constant"),
        ("x,y\n1,2\n", "only one usable row"),
        ("x,y\n", "no rows"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\np,q\nr,s\n", "no numeric column"),
        (A + "7,inf\n", 'line 7, column "y": the value is infinite'),
        (A + "1e999,1\n", 'line 7, column "x": the value is infinite'),
        (A + "1e200,1\n", "too large"),
        ("x,y\n1e-170,1\n3e-170,4\n2e-170,2\n", "too small"),
        (A + '"12,5 EUR",1\n', 't.csv, line 7, column "x": "12,5 EUR" is not a number\nhint: '),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(pca, content, cause):
    assert cause in pca.error("fit", write("t.csv", content), "--out-dir", "out")
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_a_missing_file_gets_a_suggestion(pca, a_csv):
    assert 'did you mean "a.csv"' in pca.error("fit", "aa.csv")


def test_tiny_values_scale_like_any(pca):
    close(pca.json("fit", save("t.csv", A_VALUES * 1e-15), "--scale")["explained_variance"], A_SCALED_VARIANCES)


def test_a_cut_between_equal_variances_is_warned_of(pca):
    name = save("t.csv", [[1, 0], [-1, 0], [0, 1], [0, -1]])
    half, whole = (pca.json("fit", name, "--keep-variance", share) for share in (0.5, 1.0))
    assert (half["k"], whole["k"], whole["warnings"]) == (1, 2, [])
    assert "equal variances" in half["warnings"][0]


def test_ratios_are_shares_of_the_total(pca):
    name = save("t.csv", np.vstack([np.diag([2, 1, 1]), -np.diag([2, 1, 1])]))
    close(pca.json("fit", name, "-k", 1)["explained_variance_ratio"], [2 / 3])


def test_a_label_called_like_a_result_is_renamed(pca):
    result = pca("fit", save("t.csv", A_VALUES, PC1=list("abcde")))
    assert result.rows[0] == ["PC1_label", "PC1", "PC2"] and "PC1_label" in result.err


def test_a_dominant_column_suggests_scaling(pca):
    assert '"proline" holds 99.8%' in pca("fit", WINE).err
    assert pca("fit", WINE, "--scale", "-q").err == ""


def test_the_summary_fits_80_columns_with_20000_features(pca):
    names = [f"a_rather_long_feature_name_{at}" for at in range(20_000)]
    pd.DataFrame(planted(30, 20_000), columns=names).to_csv("t.csv", index=False, float_format="%.2f")
    lines = pca("fit", "t.csv", "-k", 25).err.splitlines()
    assert max(map(len, lines)) <= 80 and len(lines) < 32
    assert "20,000 features" in lines[0]


def test_digits_are_significant_ones(pca):
    name = save("t.csv", values := planted(50, 3) * 1e-3)
    expected = [[float(f"{score:.3g}") for score in row] for row in full_svd(values).scores[:, :2]]
    assert components(pca("fit", name, "--digits", 3).table).tolist() == expected


@pytest.mark.parametrize(
    "options",
    [
        ["-k", "0"],
        ["-k", "0.9"],
        ["-k", "2", "--keep-variance", "0.9"],
        ["--keep-variance", "95"],
        ["--solver", "magic"],
        ["--memory", "lots"],
        ["--jobs", "0"],
        ["--no-such-option"],
        ["--encoding", "klingon"],
        ["--mergeable"],
        ["--mergeable", "--save-model", "m.json", "--missing", "mean"],
        ["--mergeable", "--save-model", "m.json", "--top-features", "1"],
        ["--weights", "x", "--transpose"],
        ["--cluster", "local", "--transpose"],
        ["--vector-output", "z", "-o", "s.csv"],
        ["--report", "r.docx"],
        ["-o", "s.xls"],
        ["-o", ""],
    ],
)
def test_a_bad_command_line_exits_2_before_reading(pca, options):
    pca.error("fit", write("empty.csv", ""), *options, code=2)
    assert list(files()) == ["empty.csv"]


def test_values_up_to_the_stated_limit_are_fitted(pca):
    document = pca.json("fit", save("t.parquet", A_VALUES * 1.6e99 * [1, -1]), "--scale")
    close(document["explained_variance"], A_SCALED_VARIANCES)
    assert pca.json("fit", save("t.parquet", np.tile([[9e99, 1], [-9e99, 2], [0, 4]], (9, 1))))["rows_used"] == 27
