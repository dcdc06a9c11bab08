"""Series follow time and their owners, as pandas' sorted and grouped frames do."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pcatool
from tests.support import close, components, full_svd, lines, planted, step_options, write

NEWEST_FIRST = "date,a,b / 2024-01-04,7,9 / 2024-01-03,4,8 / 2024-01-02,2,5 / 2024-01-01,1,4"
FIRMS = "year,firm,a,b / 2001,A,100,200 / 2002,A,101,203 / 2003,A,103,204 / 2001,B,10,20 / 2002,B,11,22"
FEATURES = ["v0", "v1", "v2"]
BY_PANDAS = {
    "diff": lambda values, groups: groups.diff(),
    "returns": lambda values, groups: np.log(values / groups.shift()),
    "lags:3": lambda values, groups: pd.concat([groups.shift(lag) for lag in range(4)], axis=1),
    "diff lags:1": lambda values, groups: pd.concat([groups.diff(), groups.shift() - groups.shift(2)], axis=1),
}


def panel(seed, firms=7):
    """Oldest first, with series of uneven lengths, and stacked or interleaved."""
    random = np.random.default_rng(seed)
    days = pd.date_range("2019-12-01", periods=45).strftime("%Y-%m-%d")
    table = pd.DataFrame([(day, f"f{firm}") for day in days for firm in range(firms)], columns=["date", "firm"])
    table[FEATURES] = np.exp(planted(len(table), 3, seed=seed) / 9)
    table = table[random.random(len(table)) < 0.8]
    return table.sort_values("firm", kind="stable") if seed % 2 else table


def expected(table, steps):
    ordered = table.sort_values("date", kind="stable")
    prepared = BY_PANDAS[steps](ordered[FEATURES], ordered.groupby("firm")[FEATURES]).loc[table.index].to_numpy()
    scores, is_whole = np.full((len(table), 2), np.nan), ~np.isnan(prepared).any(axis=1)
    scores[is_whole] = full_svd(prepared[is_whole]).scores[:, :2]
    return scores


def test_a_newest_first_file_has_its_changes_on_the_right_days(pca):
    pca("fit", lines(NEWEST_FIRST), "--step", "diff", "-o", "s.csv", "--save-model", "m.json")
    close(components("s.csv"), [*full_svd([[3, 1], [2, 3], [1, 1]]).scores, [np.nan] * 2])
    close(json.loads(Path("m.json").read_text())["mean"], [2, 5 / 3])


@pytest.mark.parametrize("seed", range(24))
def test_any_layout_of_a_panel_matches_pandas(pca, small_blocks, seed):
    steps, firms = list(BY_PANDAS)[seed // 2 % 4], 1 if seed % 3 == 0 else 7
    table = panel(seed, firms)[:: -1 if seed % 8 < 4 else 1]
    ending, cuts = ["csv", "parquet"][seed // 12], [0, *sorted({9, 10 + seed} if seed % 5 < 2 else ()), len(table)]
    names = [f"{number}.{ending}" for number in range(len(cuts) - 1)]
    for name, start, stop in zip(names, cuts, cuts[1:], strict=False):
        getattr(table[start:stop], f"to_{ending}")(name, index=False)
    small_blocks(20 + 9 * seed)
    within = ["--within", "firm"] * (firms > 1)
    result = pca("fit", *names, *step_options(steps), *within, "--save-model", "m.json", "-o", "-")
    close(components(result.table), expected(table, steps))
    assert result.table.firm.tolist() == table.firm.tolist()
    close(components(pca("transform", *names, "-m", "m.json").table), expected(table, steps))


@pytest.mark.parametrize("command", [["fit", "--step", "diff"], ["transform", "-m", "m.json"]])
def test_a_newest_first_pipe(pca, command):
    table = panel(0, 1)[::-1]
    pca("fit", write("t.csv", table.to_csv(index=False)), "--step", "diff", "--save-model", "m.json")
    close(components(pca(*command, stdin=Path("t.csv").read_bytes()).table), expected(table, "diff"))


@pytest.mark.parametrize(
    "labels",
    [
        *(
            {"when": pattern}
            for pattern in ["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%y", "%d-%b-%Y", "%b %d, %Y", "%Y/%m/%d %H:%M"]
        ),
        *({"when": pattern} for pattern in ["%Y-%m-%dT%H:%M:%S.%f+02:00", "%m/%d/%Y %I:%M %p"]),
        {"date": "%Y%m%d"},
        {"timestamp": "%s"},
        {"day": "%d", "month": "%b", "year": "%Y"},
        {"time": "%H:%M", "date": "%Y-%m-%d"},
    ],
    ids=str,
)
def test_notations_of_time(pca, labels):
    moments = pd.date_range("2023-12-01", periods=70, freq="13h" if "time" in labels else "25h")[::-1]
    values = planted(70, 3)
    table = pd.DataFrame({name: [one.strftime(pattern) for one in moments] for name, pattern in labels.items()})
    table[FEATURES] = values
    table.to_csv("t.csv", index=False)
    scores = components(pca("fit", "t.csv", "--step", "diff", "--label", ",".join(labels)).table)
    close(scores[:-1], full_svd(values[:-1] - values[1:]).scores[:, :2])


@pytest.mark.parametrize(
    "times",
    [
        ["2021Q1", "2020Q4", "2020Q3", "2020Q2", "2020Q1"],
        ["192701", "192612", "192611", "192610", "192609"],
        ["Jan 2021", "Dec 2020", "Nov 2020", "Oct 2020", "Sep 2020"],
        ["01/01/2021", "01/12/2020", "01/11/2020", "01/10/2020", "01/09/2020"],
        ["1994", "1993", "1992", "1991", "1990"],
    ],
)
@pytest.mark.parametrize("transposed", [False, True])
def test_periods_that_name_the_rows(pca, times, transposed):
    table = pd.DataFrame(values := planted(5, 3), times, FEATURES)
    (table.T if transposed else table).to_csv("t.csv")
    scores = components(pca("fit", "t.csv", "--step", "diff", "--header", *["--transpose"] * transposed).table)
    close(scores[:-1], full_svd(values[:-1] - values[1:]).scores[:, :2])


def test_an_excluded_date_or_owner_still_tells_the_order(pca):
    (table := panel(1)[::-1]).to_csv("t.csv", index=False)
    result = pca("fit", "t.csv", "--step", "diff", "-x", "date,firm", "--within", "firm").table
    close(result, expected(table, "diff"))


@pytest.mark.parametrize("cells", [8, 12, 1000])
def test_one_firm_does_not_run_into_the_next(pca, small_blocks, cells):
    small_blocks(cells)
    command = "fit", lines(FIRMS), "--label", "year", "--step", "returns", "-k", 1
    assert "line 5: year turns from 2003 to 2001" in pca.error(*command)
    assert pca.cure(*command) == ["--within", "firm"]
    assert pca.cure("fit", "t.csv", "--step", "returns") == ["--time", "year"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2024-01-01,1,2 / 2024-01-02,2,1 / 2024-01-02,4,4 / 2024-01-03,3,9", "line 4: date repeats 2024-01-02"),
        ("2024-01-01,1,2 / 2024-01-03,2,1 / 2024-01-02,4,4 / 2024-01-05,3,9", "line 4: date turns from 2024-01-03 to"),
        ("2024-01-05,1,2 / 2024-01-04,2,1 / 2024-01-02,4,4 / 2024-01-03,3,9", "line 5: date turns from 2024-01-02 to"),
        ("2024-01-01,1,2 / 2024-01-02,2,1 / 2024-13-45,4,4 / 2024-01-05,3,9", 'line 4, column "date"'),
    ],
)
def test_disorder_is_an_error_unless_time_is_waived(pca, rows, message):
    command = "fit", lines(f"date,a,b / {rows}"), "--step", "diff"
    assert message in pca.error(*command)
    close(components(pca(*command, "--time", "none").table)[1:], full_svd([[1, -1], [2, 3], [-1, 5]]).scores)


def test_two_dates_that_disagree_ask(pca):
    rows = (
        "2024-01-04,2020-01-01,7,9 / 2024-01-03,2021-01-01,4,8 / 2024-01-02,2019-01-01,2,5 / 2024-01-01,2022-01-01,1,4"
    )
    assert pca.cure("fit", lines(f"seen,born,a,b / {rows}"), "--step", "diff") == ["--time", "seen"]


@pytest.mark.parametrize("seed", range(6))
def test_persist_follows_each_series(pca, small_blocks, seed):
    table = panel(seed)
    table.to_csv("reference.csv", index=False)
    pca("fit", "reference.csv", "--within", "firm", "--save-model", "m.json")
    table.loc[np.random.default_rng(seed).random(len(table)) < 0.6, "v0"] += 50
    table = table[:: 1 if seed < 2 else -1].reset_index(drop=True)
    small_blocks(50)
    data = table.to_csv(index=False).encode()
    alone = pca("outliers", write("t.csv", data), "-m", "m.json").table.sort_values("date", kind="stable")
    lasting = alone.groupby("firm").outlier.transform(lambda flags: flags.rolling(3).sum() == 3).sort_index()
    found = pca("outliers", *["t.csv"] * (seed % 2), "-m", "m.json", "--persist", 3, stdin=data).table
    assert found.outlier.tolist() == lasting.tolist() and 20 < lasting.sum() < alone.outlier.sum()


@pytest.mark.parametrize("index", [["date"], ["firm", "date"], []])
def test_a_frame_s_index_tells_its_time(index):
    table = panel(2)[::-1]
    frame = table.assign(date=pd.to_datetime(table.date))
    frame = frame.set_index(index) if index else frame
    scores = pcatool.fit(frame, steps="diff", within="firm").transform(frame)
    close(components(scores), expected(table, "diff"))
    assert scores.index.equals(frame.index) and list(scores.columns[:-2]) == list(frame.columns[:-3])
