import numpy as np
import pandas as pd
import pytest

from tests.support import A_VALUES, A_VARIANCES, PENGUINS, close, components, full_svd, planted, save, write

VALUES = planted(30, 3)
CODES = np.random.default_rng(0).permutation(900)[:30] + 100


def roles(pca, *arguments):
    return {column["name"]: column["role"] for column in pca.json("columns", *arguments)["columns"]}


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize(
    "name", ["id", "ID", "sample_id", "Sample ID", "userId", "Unnamed: 0", "", "index", "patient", "date"]
)
def test_ids_are_known_by_name(pca, name, extension):
    assert roles(pca, save(f"t.{extension}", VALUES, **{name: CODES}))[name] == "label"


@pytest.mark.parametrize("name", ["lipid", "heat index", "acid", "width", "id_2", "time", "grid"])
def test_measurements_with_similar_names_are_not(pca, name):
    assert roles(pca, save("t.csv", VALUES, **{name: CODES}))[name] == "feature"


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("id", [1001, 2002, 3003, 4004, 5005]),
        ("code", ["007", "010", "123", "004", "900"]),
        ("k", [2**60 + 3 * n for n in range(5)]),
    ],
)
@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_ids_come_out_unchanged(pca, name, ids, extension):
    result = pca("fit", save(f"t.{extension}", A_VALUES, **{name: ids}))
    assert [row[0] for row in result.rows[1:]] == list(map(str, ids))
    close(components(result.table).var(axis=0, ddof=1), A_VARIANCES)


def test_long_unsigned_ids_are_labels_in_any_column(pca):
    name = save("t.parquet", VALUES, name=["n"] * 30, hash=CODES.astype(np.uint64) + np.uint64(2**63))
    assert roles(pca, name)["hash"] == "label"


def test_names_that_may_be_either_go_by_their_values(pca):
    found = roles(pca, save("t.csv", VALUES, CO=CODES / 7, NO=CODES, index=CODES / 1000))
    assert set(found.values()) == {"feature"}
    assert "mass" in pca.cured("fit", save("t.csv", VALUES, mass=[f"{code / 10} mg" for code in CODES]))["features"]


def test_a_first_column_that_counts_the_rows_is_a_label(pca):
    assert roles(pca, save("t.csv", VALUES, n=range(1, 31)))["n"] == "label"
    assert roles(pca, "t.csv", "-c", "n,v0")["n"] == "feature"
    assert roles(pca, save("t.csv", VALUES, n=range(0, 60, 2)))["n"] == "feature"


def test_text_dates_booleans_and_empty_columns(pca):
    name = save("t.csv", VALUES, day=pd.date_range("2026-01-01", periods=30), ok=CODES > 500, none=None, note="x")
    reasons = {column["name"]: column["reason"] for column in pca.json("columns", name)["columns"]}
    assert list(reasons.values()) == ["date or time", "true or false", "empty", "text", *["numeric"] * 3]
    assert pca("fit", name).rows[0] == ["day", "ok", "note", "PC1", "PC2"]


def test_labels_come_out_exactly_as_they_went_in(pca):
    labels = [" padded ", "NA", "", "1.50", 'q"uote', "a,b", "two\nlines", "#1", "TRUE", "é́"]
    assert [row[0] for row in pca("fit", save("t.csv", VALUES[:10], what=labels)).rows[1:]] == labels


def test_stray_text_is_named_however_late(pca):
    name = write("t.csv", "x,y\n" + "1.5,2\n3,4.5\n" * 100_000 + "\n5,#DIV/0!\n")
    assert 'line 200003, column "y": "#DIV/0!" is not a number' in pca.error("fit", name)
    assert pca.json("fit", name, "--na-value", "#DIV/0!")["rows_used"] == 200_000


@pytest.mark.parametrize("how", ["csv", "parquet", "pipe", "files"])
def test_a_column_that_starts_empty_is_still_a_feature(pca, how):
    values = planted(40_000, 3).round(3)
    values[:15_000, 2] = np.nan
    names = [save("t.parquet" if how == "parquet" else "t.csv", values)]
    if how == "files":
        names = [save("1.csv", values[:100]), save("2.csv", values[100:])]
    with open(names[0], "rb") as file:
        document = pca.json("fit", stdin=file.read()) if how == "pipe" else pca.json("fit", *names)
    close(document["explained_variance"], full_svd(values[15_000:]).variances[:2])


def test_a_column_that_starts_with_a_placeholder_is_not_lost(pca):
    name = save("t.csv", planted(9000, 2), late=["pending"] * 3000 + list(np.arange(6000) / 7))
    assert "--na-value" in pca.error("fit", name)
    assert "late" in pca.json("fit", name, "--na-value", "pending")["features"]
    censored = save("c.csv", VALUES, level=["ND"] * 20 + list(np.arange(10) / 7))
    assert '"ND" is not a number' in pca.error("fit", censored)


def test_selection(pca):
    name = write("t.csv", '2,a*,ab,"c,d",e\n1,2,3,4,9\n4,1,0,2,7\n2,2,5,1,1\n')

    def features(*options):
        return pca.json("fit", name, "--header", "-k", 1, *options)["features"]

    assert features("-c", "2") == ["2"]
    assert features("-c", "a*") == ["a*"]
    assert features("-c", "a?,5") == ["a*", "ab", "e"]
    assert features("-c", "c,d", "-c", "e") == ["c,d", "e"]
    assert features("-c", "3-5", "-x", "e") == ["ab", "c,d"]
    assert features("--label", "3-") == ["2", "a*"]
    assert "columns 1-5" in pca.error("fit", name, "--header", "-c", "9")
    assert 'did you mean "body_mass_g"' in pca.error("fit", PENGUINS, "-x", "body_mas")


def test_columns_reports_each_column(pca):
    mass = pd.read_csv(PENGUINS).body_mass_g
    document = pca.json("columns", PENGUINS)
    found = {column["name"]: column for column in document["columns"]}
    figures = [found["body_mass_g"][key] for key in ("missing", "mean", "deviation", "min", "max")]
    close(figures, [2, mass.mean(), mass.std(), 2700, 6300])
    assert found["sex"]["missing"] == 11 and document["dialect"]["delimiter"] == "comma"
    assert "body_mass_g        feature  numeric" in pca("columns", PENGUINS).out
    assert roles(pca, write("words.csv", "a,b\np,q\n")) == {"a": "label", "b": "label"}
