"""Long tables, against pandas' pivot."""

import numpy as np
import pandas as pd
import pytest

import pcatool
from tests.support import PENGUINS, close, components, full_svd, lines, planted, variances

TICKERS = (
    "date,ticker,close / 2024-01-01,A,10.1 / 2024-01-01,B,20.4 / 2024-01-02,A,11.3 / 2024-01-02,B,19.2 / "
    "2024-01-03,A,13.0 / 2024-01-03,B,22.7"
)
PIVOT = "--pivot", "sensor,value"


def long_table(seed, days=30):
    """Two columns identify a row. Others describe its site, the sensor, or the one line."""
    random = np.random.default_rng(seed)
    dates = pd.date_range("2024-01-01", periods=days).strftime("%Y-%m-%d")
    index = pd.MultiIndex.from_product([dates, ["north", "south", "east"]], names=["date", "site"])
    wide = pd.DataFrame(
        planted(len(index), 5, seed=seed), index, pd.Index(["s1", "s2", "s10", "NA", "x y"], name="sensor")
    )
    table = wide.stack().rename("value").reset_index()
    table["unit"], table["power"] = "of " + table.sensor, 0
    table["region"] = np.where(table.site == "north", "cold", "warm")
    table["flag"] = np.where(random.random(len(table)) < 0.1, "estimate", "")
    table["volume"], table["spread"] = random.integers(10**6, size=len(table)), random.random(len(table))
    orders = [table, table.sort_values("sensor", kind="stable"), table.sample(frac=1, random_state=seed), table[::-1]]
    return orders[seed % 4], wide


def in_order_of(result, wide):
    return wide.loc[list(zip(result.date.astype(str), result.site, strict=True))]


def test_a_plainly_long_table_asks(pca):
    assert pca.cure("fit", lines(TICKERS)) == ["--pivot", "ticker,close"]
    close(pca.cured("fit", "t.csv")["explained_variance"], full_svd([[10.1, 20.4], [11.3, 19.2], [13, 22.7]]).variances)
    assert pca.json("fit", "t.csv", "-c", "close")["features"] == ["close"]


def test_a_code_that_never_changes_is_no_second_measurement(pca):
    countries = {"A": (1, 70, 5), "B": (3, 80, 4), "C": (2, 75, 9), "D": (6, 60, 2)}
    indicators = ["rooms", "life", "hours"]
    rows = [f"{name},{one},0,{values[at]}" for at, one in enumerate(indicators) for name, values in countries.items()]
    found = pca.cured("fit", lines(" / ".join(["Country,Indicator,PowerCode,Value", *rows])))
    close(found["explained_variance"], [77.644536, 6.887443], 1e-6)


def test_one_measurement_in_groups_is_not_long(pca):
    pd.read_csv(PENGUINS)[["species", "island", "body_mass_g"]].to_csv("t.csv", index=False)
    assert pca.json("fit", "t.csv")["features"] == ["body_mass_g"]


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_lines_matches_pandas(pca, small_blocks, seed):
    table, wide = long_table(seed)
    ending = ["csv", "parquet", "csv"][seed // 4]
    for number, part in enumerate((table[:100], table[100:])):
        getattr(part, f"to_{ending}")(f"{number}.{ending}", index=False)
    small_blocks(200)
    source = [f"0.{ending}", f"1.{ending}"] if seed < 8 else []
    result = pca(
        "fit", *source, *PIVOT, "--loadings", "l.csv", "-o", "-", stdin=table.to_csv(index=False).encode()
    ).table
    assert list(result.columns) == ["date", "site", "region", "PC1", "PC2"] and result.date.is_monotonic_increasing
    close(components(result), full_svd(in_order_of(result, wide)).scores[:, :2])
    assert pd.read_csv("l.csv", keep_default_na=False).feature.tolist() == ["NA", "s1", "s2", "s10", "x y"]


def test_years_and_numbered_subjects_identify_rows(pca):
    index = pd.MultiIndex.from_product([range(1, 9), range(2001, 2006)], names=["plant", "year"])
    wide = pd.DataFrame(planted(40, 4), index, pd.Index(list("abcd"), name="sensor"))
    wide.stack().rename("value").reset_index().sample(frac=1, random_state=0).to_csv("t.csv")
    close(variances(pca, "t.csv", *PIVOT), full_svd(wide).variances[:2])
    changes = wide.groupby("plant").diff().dropna()
    close(variances(pca, "t.csv", *PIVOT, "--step", "diff", "--within", "plant"), full_svd(changes).variances[:2])


def test_an_absent_pair_is_a_missing_cell(pca):
    table, wide = long_table(0)
    table.drop([3, 77]).to_csv("t.csv", index=False)
    found = pca.json("fit", "t.csv", *PIVOT)
    assert found["missing_by_column"] == {"NA": 1, "s10": 1}
    close(found["explained_variance"], full_svd(wide.drop(wide.index[[0, 15]])).variances[:2])


@pytest.mark.parametrize("repeated", [0, 78])
def test_a_repeated_pair_is_named(pca, repeated):
    table, _ = long_table(0)
    again = table.iloc[[repeated]].assign(value=9.5, volume=1, flag="revised")
    pd.concat([table, again]).to_csv("t.csv", index=False)
    message, line = pca.error("fit", "t.csv", *PIVOT), again.iloc[0]
    assert f'line 452: sensor "{line.sensor}", date "{line.date}", site "{line.site}"' in message
    assert f"at line {repeated + 2}" in message


def test_columns_are_chosen_in_the_file_or_among_its_features(pca):
    table, wide = long_table(0)
    table.to_csv("t.csv", index=False)
    found = pca.json("fit", "t.csv", *PIVOT, "-x", "region,s2", "--drop-rows", "east")
    assert found["labels"] == ["date", "site"]
    close(found["explained_variance"], full_svd(wide.drop(columns="s2").drop("east", level=1)).variances[:2])
    assert pca.json("fit", "t.csv", *PIVOT, "-c", "s*")["features"] == ["s1", "s2", "s10"]


def test_a_model_takes_the_next_file_as_it_comes(pca):
    table, wide = long_table(2)
    table.to_csv("t.csv", index=False)
    scores = pca("fit", "t.csv", *PIVOT, "--save-model", "m.json", "-o", "-").table
    night = table[table.date == "2024-01-30"]
    found = pca("transform", "-m", "m.json", stdin=night.to_csv(index=False).encode()).table
    pd.testing.assert_frame_equal(*(one.sort_values("site", ignore_index=True) for one in (found, scores[-3:])))
    wide.reset_index().to_csv("wide.csv", index=False)
    close(components(pca("transform", "wide.csv", "-m", "m.json").table), full_svd(wide).scores[:, :2])
    table[table.sensor != "s1"].to_csv("silent.csv", index=False)
    assert "may be dead: no value in s1" in pca("outliers", "silent.csv", "-m", "m.json").err


def test_more_than_the_memory_holds(pca):
    rows, values = 3000, planted(3000, 400)
    names = np.char.add("g", np.arange(400).astype(str))
    table = pd.DataFrame({"id": np.arange(rows).repeat(400), "sensor": np.tile(names, rows), "value": values.ravel()})
    table.sample(frac=1, random_state=0).to_parquet("t.parquet", index=False)
    result = pca("fit", "t.parquet", *PIVOT, "--memory", "16MiB").table
    close(components(result.sort_values("id")), full_svd(values).scores[:, :2], 1e-6)


def test_from_python():
    table, wide = long_table(2)
    scores = pcatool.fit(table, pivot=["sensor", "value"]).transform(table)
    close(components(scores), full_svd(in_order_of(scores, wide)).scores[:, :2])


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--pivot", "ticker"], 1, "takes two columns"),
        (["--pivot", "tikker,close"], 1, 'did you mean "ticker"'),
        (["--pivot", "close,ticker"], 1, "is not a number"),
        (["--pivot", "ticker,close", "--transpose"], 2, "cannot go with"),
    ],
)
def test_refusals(pca, options, code, message):
    assert message in pca("fit", lines(TICKERS), *options, code=code).err
