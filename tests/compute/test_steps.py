"""What every step must do, and each one's answer beside an oracle's."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter

import pcatool
from pcatool.compute.steps.chain import named_steps, parsed
from pcatool.compute.steps.step import merges
from tests.support import ROOT, close, components, full_svd, save, step_options, variances, write

COUNTS = ROOT / "sample_data/counts.csv"
# The examples, but for those that would keep every feature of a small table.
SETTINGS = {name: kind.example for name, kind in named_steps().items()} | {
    "top": "top:9",
    "dispersed": "log dispersed:9",
    "counts": "counts:min=80,samples=5",
}


@pytest.fixture
def table():
    random = np.random.default_rng(1)
    values = 1.0 + random.poisson(random.lognormal(3, 1, 24) * random.lognormal(0, 0.5, (60, 24)))
    frame = pd.DataFrame(values).add_prefix("v").assign(batch=random.choice(["a", "b", "c"], 60))
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.mark.parametrize("name", SETTINGS)
def test_every_step_conforms(pca, small_blocks, table, name):
    steps, step = step_options(SETTINGS[name]), parsed(SETTINGS[name].split()[-1])
    pca("fit", "t.csv", *steps, "-k", "all", "--out-dir", "whole")
    scores = components("whole/scores.csv")
    assert np.isnan(scores).any(axis=1).sum() == step.past_rows

    # The saved model repeats the fit, in the command and in Python.
    close(components(pca("transform", "t.csv", "-m", "whole/model.json").table), scores)
    pcatool.load("whole/model.json").save("again.json")
    assert Path("again.json").read_bytes() == Path("whole/model.json").read_bytes()
    close(components(pcatool.fit(table, 2, steps=SETTINGS[name].split()).transform(table)), scores[:, :2])

    # With the samples in columns.
    table.drop(columns="batch").T.add_prefix("s").to_csv("turned.csv")
    table[["batch"]].T.add_prefix("s").T.to_csv("samples.csv")
    close(components(pca("fit", "turned.csv", "--transpose", "--metadata", "samples.csv", *steps).table), scores[:, :2])

    # In any blocks and files, down to single rows.
    for number, part in enumerate([table[:1], table[1:2], table[2:37], table[37:]]):
        part.to_parquet(f"part{number}.parquet", index=False, row_group_size=7)
    for cells in (25, 170):
        small_blocks(cells)
        close(components(pca("fit", "part*.parquet", *steps, "-j", 2).table), scores[:, :2])
        close(components(pca("transform", "t.csv", "-m", "whole/model.json").table), scores)

    if step.inverts and not step.needs:
        back = pca("reconstruct", "whole/scores.csv", "-m", "whole/model.json").table
        close(back.filter(like="v")[step.past_rows :], table.filter(like="v")[step.past_rows :], 1e-6)

    merging = [*steps, "--mergeable", "--save-model"]
    if not merges(step):
        assert "--mergeable cannot go with" in pca.error("fit", "t.csv", *merging, "m.json", code=2)
        return
    for part in (2, 3):
        pca("fit", f"part{part}.parquet", *merging, f"{part}.json")
    close(pca.json("merge", "2.json", "3.json")["explained_variance"], variances(pca, "part[23].parquet", *steps))


@pytest.mark.parametrize("name", SETTINGS)
def test_every_step_bears_gaps_and_a_damaged_model(pca, table, name):
    table.iloc[5, 3] = table.iloc[20, :24] = np.nan
    table.to_csv("t.csv", index=False)
    steps = step_options(SETTINGS[name])
    assert np.isnan(components(pca("fit", "t.csv", *steps, "-o", "-", "--save-model", "m.json").table)[20]).all()
    is_scored = np.isfinite(components(pca("fit", "t.csv", *steps, "--missing", "impute").table)).all(axis=1)
    unscored = [20, 21] if name in ("diff", "returns") else [20]  # A change from an empty row is unknown too.
    assert (np.flatnonzero(~is_scored[2:]) + 2).tolist() == unscored
    assert np.isfinite(pca("outliers", "t.csv", "-m", "m.json").table["t2"][5])
    model = json.loads(Path("m.json").read_text())
    for step in model["steps"]:
        for key, good in list(step.items()):
            for step[key] in (None, [[1, 2]], {"a": 1}):
                assert "damaged" in pca.error("show", write("bad.json", json.dumps(model)))
            step[key] = good


def lagged(x):
    return pd.concat([x, x.shift(), x.shift(2)], axis=1)


@pytest.mark.parametrize(
    ("steps", "oracle"),
    [
        ("sum:total=50", lambda x, _: 50 * x.div(x.sum(axis=1), axis=0)),
        ("sum log", lambda x, _: np.log2(1 + 1e6 * x.div(x.sum(axis=1), axis=0))),
        ("log sum", lambda x, _: np.log2(1 + x).div(np.log2(1 + x).sum(axis=1), axis=0)),
        ("median", lambda x, _: x.div(x.median(axis=1), axis=0)),
        ("l2", lambda x, _: x.div(np.linalg.norm(x, axis=1), axis=0)),
        ("log:e,offset=0.5", lambda x, _: np.log(x + 0.5)),
        ("sqrt", lambda x, _: x**0.5),
        ("snv", lambda x, _: x.sub(x.mean(axis=1), axis=0).div(x.std(axis=1), axis=0)),
        ("savgol", lambda x, _: savgol_filter(x, 11, 2)),
        ("savgol:7,order=3,deriv=2", lambda x, _: savgol_filter(x, 7, 3, deriv=2)),
        ("diff diff", lambda x, _: x.diff().diff()),
        ("returns lags:2", lambda x, _: lagged(np.log(x / x.shift()))),
        ("log top:5", lambda x, _: np.log2(1 + x)[np.log2(1 + x).var().nlargest(5).index]),
        ("counts:80,samples=5", lambda x, _: x.loc[:, (x >= 80).sum() >= 5]),
        ("center-by:batch", lambda x, batch: x - x.groupby(batch).transform("mean")),
        ("diff center-by:batch", lambda x, batch: x.diff() - x.diff().groupby(batch).transform("mean")),
    ],
)
def test_steps_agree_with_pandas_and_scipy(pca, small_blocks, table, steps, oracle):
    small_blocks(200)
    expected = pd.DataFrame(oracle(table.filter(like="v"), table["batch"])).dropna()
    close(components(pca("fit", "t.csv", *step_options(steps)).table.dropna()), full_svd(expected).scores[:, :2])


def test_detection_limits(pca):
    name = write("t.csv", "a,b,c,d\n10,0,1,0\n,5,2,\n30,8,4,0\n20,6,3,9\n")
    expected = full_svd([[10, 1, 1], [2, 5, 2], [30, 8, 4], [20, 6, 3]]).scores[:, :2]
    close(pca("fit", name, *step_options("present:0.75 fill-low")).table, expected)
    assert "has no value above 0" in pca.error(
        "fit", write("t.csv", "a,b,c\n1,0,2\n2,0,1\n4,0,4\n"), "--step", "fill-low"
    )


@pytest.mark.parametrize(
    ("step", "frozen"),  # From vegan 2.6.4.
    [("hellinger", [0.0183957920363, 0.0007798870842]), ("clr:0.5", [20.631581717, 1.496708024])],
)
def test_compositions_agree_with_vegan(pca, step, frozen):
    np.testing.assert_allclose(variances(pca, COUNTS, "--transpose", "--step", step), frozen, 1e-9)


def test_size_factors_agree_with_deseq2(pca):
    factors = [0.978012617, 1.546602669, 0.936890069, 0.958051462, 1.207480201, 1.172082006]
    factors += [0.760655997, 1.487859855, 1.443632347, 0.468118504, 0.564081938, 1.210864312]
    expected = full_svd((pd.read_csv(COUNTS, index_col=0) / factors).T).variances[:2]
    close(variances(pca, COUNTS, "--transpose", "--step", "size-factors"), expected, 1e-7)


@pytest.mark.parametrize("steps", ["vst", "size-factors vst"])
def test_vst_agrees_with_deseq2(pca, steps):
    random = np.random.RandomState(0)  # Its stream is frozen, as DESeq2 1.38's answer is.
    means = np.exp(random.normal(3.5, 1.5, 1500) + np.outer([0, 0, 0, 1, 1, 1], random.normal(0, 0.3, 1500)))
    sizes = 1 / (0.05 + 2 / means)
    counts = random.negative_binomial(sizes, sizes / (sizes + means * random.uniform(0.5, 2, (6, 1))))
    pca("fit", save("t.csv", counts), *step_options(steps), "-k", "all", "--out-dir", "out")
    close(json.loads(Path("out/model.json").read_text())["steps"][1]["trend"], [0.0693, 2.864], 0.01)
    close(
        np.abs(components("out/scores.csv")[:, :2].T),
        np.abs([[-7.56, -7.89, -7.52, 8.51, 6.69, 7.77], [0.86, -1.8, 0.98, 6.74, 4.54, -11.32]]),
        0.02,
    )
    ratios = pca("reconstruct", "out/scores.csv", "-m", "out/model.json").table / np.where(counts, counts, np.nan)
    close(ratios.min(axis=1), ratios.max(axis=1), 1e-6)


def test_dispersed_agrees_with_scanpy(pca):
    frozen = [f"G{number:03}" for number in (9, 12, 15, 22, 36, 39, 40, 46, 49, 51, 54, 58)]  # From scanpy 1.11.5.
    assert pca.json("fit", COUNTS, "--transpose", *step_options("sum:1e4 log:e dispersed:12"))["features"] == frozen


@pytest.mark.parametrize(
    ("steps", "place"),
    [
        ("log:offset=0", 'line 3, column "b": log needs values above 0, not 0'),
        ("clr", 'line 3, column "b"'),
        ("returns", 'line 3, column "b"'),
        ("diff sqrt", 'line 3, column "b": a square root needs values from 0 up, not -2'),
        ("diff log", 'line 3, column "b"'),
        ("snv", "line 5: snv cannot scale a flat spectrum"),
        ("savgol", "fewer than savgol's window"),
        ("counts:99", "no feature reaches 99"),
        ("center-by:nmae", 'did you mean "name"'),
    ],
)
def test_what_a_step_cannot_take_is_refused_with_its_place(pca, small_blocks, steps, place):
    small_blocks(4)
    name = write("t.csv", "name,a,b,c\np,1,2,3\nq,2,0,5\n\nr,7,7,7\ns,8,9,9\nt,9,11,14\n")
    assert place in pca.error("fit", name, *step_options(steps))


@pytest.mark.parametrize(
    "steps",
    ["lgo", "keep", "log:1", "log:bass=2", "snv:1", "top:2.5", "savgol:4", "sum:nan", "center-by", "dispersed:1"],
)
def test_bad_steps_are_usage_errors(pca, a_csv, steps):
    assert "hint: " in pca.error("fit", a_csv, *step_options(steps), code=2)


def test_a_series_step_comes_before_centring(pca, table):
    wrong = step_options("center-by:batch diff")
    expected = variances(pca, "t.csv", *step_options("diff center-by:batch"))
    close(pca.cured("fit", "t.csv", *wrong, code=None)["explained_variance"], expected)


def test_a_batch_may_be_a_number_and_must_be_known(pca):
    name = write("t.csv", "run,x,y\n1,1,2\n1,2,5\n2,7,1\n2,9,2\n1,4,3\n")
    assert pca.json("fit", name, "--step", "center-by:run", "--save-model", "m.json")["labels"] == ["run"]
    new = write("new.csv", "run,x,y\n2.0,8,1.5\n3,1,1\n")
    assert 'line 3: its run "3" was not in the fitted table' in pca.error("transform", new, "-m", "m.json")
    close(components(pca("transform", new, "-m", "m.json", "--drop-rows", 3).table), [[0, 0]])


def test_a_gap_does_not_shift_the_log_ratios_of_its_row(pca):
    random = np.random.default_rng(0)
    values = np.exp(
        np.arange(8) + random.normal(size=(200, 1)) * random.normal(size=8) + random.normal(0, 0.01, (200, 8))
    )
    whole = pca("fit", save("t.csv", values), "--step", "clr", "-k", 1, "-o", "-", "--save-model", "m.json").table
    values[::2, 7] = values[1::2, 0] = np.nan
    gappy = pca("transform", save("gaps.csv", values), "-m", "m.json", "--missing", "impute").table
    assert np.abs(gappy - whole).max().item() < 0.1


@pytest.mark.parametrize("kind", ["sd", "pareto", "range"])
def test_scale_by(pca, table, kind):
    x = table.filter(like="v")
    expected = x / {"sd": x.std(), "pareto": x.std() ** 0.5, "range": x.max() - x.min()}[kind]
    pca("fit", "t.csv", "--scale-by", kind, "--out-dir", "out")
    close(components("out/scores.csv"), full_svd(expected).scores[:, :2])
    close(components(pca("transform", "t.csv", "-m", "out/model.json").table), components("out/scores.csv"))
    assert pca.json("show", "out/model.json")["scale_by"] == kind


def test_merging_keeps_the_kind_of_scaling(pca, table):
    for name, part in (("a", table[:30]), ("b", table[30:])):
        part.to_csv(f"{name}.csv", index=False)
        pca("fit", f"{name}.csv", "--scale-by", "pareto", "--mergeable", "--save-model", f"{name}.json")
    close(pca.json("merge", "a.json", "b.json")["explained_variance"], variances(pca, "t.csv", "--scale-by", "pareto"))
    pca.error("merge", "a.json", "b.json", "--scale-by", "range", code=2)


def test_the_summary_suggests_a_step(pca, table):
    prices = ROOT / "sample_data/prices.csv"
    assert "--step returns" in pca.json("fit", prices)["suggestion"]
    counts = np.random.default_rng(0).poisson(np.random.default_rng(1).lognormal(2, 2.5, 300), (8, 300))
    assert "vst for genes" in pca("fit", save("counts.csv", counts)).err
    for arguments in ([prices, "--step", "returns"], [ROOT / "sample_data/wine.csv"], ["counts.csv", "--log"]):
        assert pca.json("fit", *arguments)["suggestion"] is None


def test_steps_lists_them(pca):
    listed = {step["name"]: step for step in pca.json("steps")["steps"]}
    assert listed["log"]["defaults"] == {"base": 2, "offset": 1} and listed["log"]["inverts"]
    assert all(f"--step {step['example']}" in pca("steps").out for step in listed.values()) and len(listed) == 22
