import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import A_VALUES, A_VARIANCES, A, close, components, full_svd, planted, save, write


def holed(values, share=0.1):
    return np.where(np.random.default_rng(5).random(values.shape) < share, np.nan, values)


@pytest.mark.parametrize(
    "word", ["", " ", "NA", "n/a", "NaN", "NAN", "NULL", "none", "#N/A", "?", ".", "-", '""', "-999.0", "GONE"]
)
def test_a_row_with_a_missing_cell_is_kept_with_empty_scores(pca, word):
    result = pca("fit", write("t.csv", A.replace("3,5", f"9,{word}\n3,5")), "--na-value", "-999", "--na-value", "gone")
    assert len(result.rows) == 7 and result.rows[3] == ["", ""]
    assert "1 row of 6" in result.err and "y (1)" in result.err
    close(result.table.dropna().var(), A_VARIANCES)


def test_numbers_that_mean_missing_apply_to_parquet_too(pca):
    name = save("t.parquet", np.vstack([A_VALUES, [1, -99.9]]).astype(np.float32))
    assert pca.json("fit", name, "--na-value", "-99.9")["rows_used"] == 5


def test_losing_most_rows_is_an_error(pca):
    message = pca.error("fit", write("t.csv", "x,y,z\n1,2,\n2,1,\n3,5,\n4,3,1\n6,1,2\n"))
    assert "3 of 5 rows" in message and "z (3)" in message and "--missing impute" in message and "-x z" in message


def test_error_names_the_cell(pca):
    assert 'line 7, column "y"' in pca.error("fit", write("t.csv", A + "1,\n"), "--missing", "error")


def test_mean_fills_with_the_column_mean(pca, small_blocks):
    small_blocks(30)
    values = holed(planted(50, 4))
    values = values[~np.isnan(values).all(axis=1)]
    filled = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    close(pca("fit", save("t.csv", values), "--missing", "mean").table, full_svd(filled).scores[:, :2])


@pytest.mark.parametrize("shape", [(400, 12), (40, 600)])
def test_imputed_cells_are_close_to_the_noise_floor(pca, shape):
    truth = planted(*shape, noise=0.3)
    values = holed(truth)
    filled = pca("impute", save("t.csv", values)).table.to_numpy()
    gaps = np.isnan(values)
    assert np.sqrt(np.mean((filled - truth)[gaps] ** 2)) < 0.45
    assert np.array_equal(filled[~gaps], values[~gaps])
    close(pca("fit", "t.csv", "--missing", "impute").table, full_svd(filled).scores[:, :2])


@pytest.mark.parametrize("policy", ["mean", "impute"])
@pytest.mark.parametrize("steps", [["--normalize", "sum"], ["--normalize", "l2", "--log"]])
def test_gaps_do_not_inflate_normalised_rows(pca, policy, steps):
    truth = planted(1000, 8) + 100
    expected = pca.json("fit", save("whole.csv", truth), *steps)["explained_variance"]
    found = pca.json("fit", save("t.csv", holed(truth, 0.03)), *steps, "--missing", policy)["explained_variance"]
    np.testing.assert_allclose(found, expected, rtol=0.1 if policy == "mean" else 0.02)


def test_any_model_can_score_incomplete_rows(pca):
    truth = planted(300, 12)
    pca("fit", save("t.csv", truth), "-k", 3, "--out-dir", "out")
    scores = pca("transform", save("new.csv", holed(truth)), "-m", "out/model.json", "--missing", "impute").table
    assert np.abs(scores.to_numpy() - components("out/scores.csv")).mean() < 0.15


def test_impute_leaves_other_cells_as_they_were(pca):
    rows = ["id;x;share;note", "007;1,50;10%;NA", "008;2,00;NA;b", "009;;30%;", "010;4,0;41%;d", "011;5,10;49%;e"]
    lines = pca("impute", write("t.csv", "\n".join(rows)), "--digits", 2).out.splitlines()
    assert [lines[at] for at in (0, 1, 4, 5)] == [rows[at] for at in (0, 1, 4, 5)]
    assert lines[2].startswith("008;2,00;") and lines[2].endswith("%;b") and lines[3].startswith("009;3")
    assert pca.json("fit", write("filled.csv", "\n".join(lines)))["rows_used"] == 5


def test_impute_keeps_parquet_types(pca):
    vectors = pa.array([[1.0, 2], None, [3.0, 1], [2.0, 2]], pa.list_(pa.float32()))
    pq.write_table(pa.table({"count": [1, 5, 2, 4], "x": [1.5, 2, None, 4], "e": vectors}), "t.parquet")
    pca("impute", "t.parquet", "-o", "filled.parquet")
    filled = pd.read_parquet("filled.parquet")
    assert filled["count"].dtype == np.int64 and filled.notna().all().all() and filled.e[0].dtype == np.float32


def test_impute_drops_what_is_excluded_and_keeps_a_columns_notation(pca):
    content = "note,x,y\n" + "".join(f"n{row},${row}.50,{2 * row + row % 2}\n" for row in range(9)) + "last,,9\n"
    rows = pca("impute", write("t.csv", content), "-x", "note", "--digits", 1).rows
    assert (rows[0], rows[1], rows[-1]) == (["x", "y"], ["$0.50", "0"], ["$5", "9"])


@pytest.mark.parametrize("seed", range(3))
def test_estimates_stay_within_their_columns_range(pca, seed):
    values = holed(np.exp(planted(150, 8, seed=seed) / 3))
    filled = pca("impute", save("t.csv", values)).table.to_numpy()
    close([filled.min(axis=0), filled.max(axis=0)], [np.nanmin(values, axis=0), np.nanmax(values, axis=0)], 1e-14)


@pytest.mark.parametrize("steps", ["sum", "sum log", "hellinger", "l2"])
@pytest.mark.parametrize("policy", ["mean", "impute"])
def test_a_few_gaps_do_not_shrink_noisy_rows_that_were_brought_to_one_size(pca, steps, policy):
    random = np.random.default_rng(0)
    counts = random.poisson(random.lognormal(-1, 1, (3, 300))[random.integers(3, size=150)]).astype(float)
    options = [word for step in steps.split() for word in ("--step", step)]
    pca("fit", save("t.parquet", counts), *options, "--out-dir", "out")
    whole = components("out/scores.csv")
    counts[random.random(counts.shape) < 0.02] = np.nan
    save("gaps.parquet", counts)
    for command in (["transform", "-m", "out/model.json"], ["fit", *options, "--align-to", "out/model.json"]):
        scores = components(pca(*command, "gaps.parquet", "--missing", policy).table)
        assert np.linalg.norm(scores - whole) < 0.15 * np.linalg.norm(whole)
