import os
import re
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support import PENGUINS, WINE, full_svd, planted, save

CHARTS = ["scree", "scores", "biplot", "circle", "loadings", "outliers", "pairs", "timeline"]


def nodes_in(name, role, tag):
    groups = [group for group in ElementTree.parse(name).findall(".//{*}g") if role in group.get("class", "")]
    return [node for group in groups for node in group.findall(f"{{*}}{tag}")]


def texts_in(name, role=""):
    return [" ".join(node.itertext()) for node in nodes_in(name, role, "text")]


def places_of(points):
    return np.array([re.findall(r"[-\d.e]+", point.get("transform")[9:]) for point in points], float)


def draw(pca, table, chart, *options):
    return pca("plot", table, "-m", "m.json", "--chart", chart, "-o", "c.svg", *options)


@pytest.mark.parametrize("chart", CHARTS)
def test_one_chart(pca, chart):
    pca("fit", PENGUINS, "--scale", "--label", "year", "--save-model", "m.json")
    pca("plot", PENGUINS, "-m", "m.json", "--chart", chart, "--color-by", "island", "-o", "c.svg")
    text = " ".join(texts_in("c.svg"))
    assert {"scree": "Share of variance", "outliers": "99% limits"}.get(chart, "PC1 (68.8%)") in text
    assert ("Torgersen" in text) == (chart in ("scores", "biplot", "outliers", "pairs", "timeline"))


@pytest.mark.parametrize(("name", "start"), [("r.png", b"\x89PNG"), ("r.PDF", b"%PDF"), ("r.svg", b"<svg")])
def test_a_sheet_even_of_one_component(pca, a_csv, name, start):
    pca("fit", a_csv, "-k", 1, "--report", name)
    assert Path(name).read_bytes().startswith(start)


def test_what_cannot_be_drawn_is_explained(pca, a_csv):
    pca("fit", a_csv, "-k", 1, "--save-model", "m.json")
    assert "two components" in pca.error("plot", "-m", "m.json", "--chart", "circle", "-o", "c.svg")
    assert 'did you mean "species"' in pca.error("fit", PENGUINS, "--report", "r.html", "--color-by", "specie")


@pytest.mark.parametrize("shape", [(300_000, 12), (30, 20_000)])
def test_large_tables_give_small_pages(pca, shape):
    labels = {f"label{at}": np.char.add("漢" * 40, np.arange(shape[0]).astype(str)) for at in range(2)}
    pca("fit", save("t.parquet", planted(*shape), **labels), "-k", 10, "--report", "r.html")
    assert os.path.getsize("r.html") < 5_000_000
    assert ("seeded random sample of 4,000 of 300,000 rows" in Path("r.html").read_text()) == (shape[0] > 4000)


def test_the_page_names_a_nameless_column_that_is_set_aside(pca):
    Path("t.csv").write_text(",a,b,c\nx,1,2,4\ny,3,1,1\nz,2,7,3\nw,5,5,9\n")
    pca("fit", "t.csv", "-x", 1, "--report", "r.html")
    assert "<dd>the first column (excluded with -x)</dd>" in Path("r.html").read_text()


def test_a_still_chart_names_a_few_points(pca):
    name = save("t.csv", planted(8, 3), sample=[f"vial-{row}" for row in range(8)])
    pca("fit", name, "--save-model", "m.json")
    pca("plot", name, "-m", "m.json", "--chart", "scores", "-o", "s.svg")
    assert all(f">vial-{row}<" in Path("s.svg").read_text() for row in range(8))


def test_options_that_cannot_be_met(pca):
    pca("fit", WINE, "--scale", "-k", 3, "--save-model", "m.json")
    plot = ["plot", WINE, "-m", "m.json", "-o", "c.svg"]
    assert "only 3 components" in pca.error(*plot, "--axes", "1,4")
    assert "--shape-by: there is no label" in pca.error(*plot, "--shape-by", "nothing")
    for options in (["--axes", "1,1"], ["--axes", "0,1"], ["--axes", "1,2,3"], ["--size", "89"], ["--size", "1x1px"]):
        assert options[0] in pca.error(*plot, "--chart", "biplot", *options, code=2)
    assert "page" in pca.error(*plot[:-1], "c.html", "--size", "4x3in", code=2)
    assert "--ellipses has no effect on --chart scree" in pca(*plot, "--chart", "scree", "--ellipses").err


def test_axes_and_ellipses_are_where_the_scores_put_them(pca):
    values = planted(90, 14)
    name = save("t.csv", values, group=["a", "b", "c"] * 30)
    scores = pca("fit", name, "-k", 12, "--save-model", "m.json", "-o", "-").table[["PC1", "PC12"]].to_numpy()
    draw(pca, name, "scores", "--axes", "1,12", "--ellipses")
    places = places_of(nodes_in("c.svg", "mark-symbol role-mark", "path"))
    assert np.abs(np.corrcoef(places.T, scores.T)[[0, 1], [2, 3]] - [1, -1]).max() < 1e-6
    outlines = nodes_in("c.svg", "mark-line role-mark", "path")
    assert len(outlines) == 3
    for group, outline in enumerate(outlines):
        own = places[group::3]
        offsets = np.array(re.findall(r"([-\d.]+),([-\d.]+)", outline.get("d")), float) - own.mean(axis=0)
        radii = (offsets @ np.linalg.inv(np.cov(own.T)) * offsets).sum(axis=1)
        np.testing.assert_allclose(radii, 2 * stats.f.ppf(0.95, 2, 29), rtol=2e-3)


def test_sizes_are_exact(pca):
    pca("fit", WINE, "--scale", "--save-model", "m.json")
    plot = ["plot", WINE, "-m", "m.json", "--chart", "scores", "--size"]
    pca(*plot, "89x70mm", "-o", "c.svg")
    root = ElementTree.parse("c.svg").getroot()
    assert (root.get("width"), root.get("height")) == ("89mm", "70mm")
    assert abs(float(root.get("viewBox").split()[2]) - 89 * 96 / 25.4) < 3  # So the text keeps its size.
    pca(*plot, "4x3in", "-o", "c.pdf")
    assert b"/MediaBox [0 0 288 216]" in Path("c.pdf").read_bytes()
    pca(*plot, "801x600px", "-o", "c.png")
    assert struct.unpack(">II", Path("c.png").read_bytes()[16:24]) == (801, 600)
    assert "pt high" in pca(*plot, "1x1in", "-o", "c.svg").err


def test_no_name_is_code(pca):
    words = ["if", "constructor", "toString", "__proto__", "a'b\\", "${x}"]
    table = pd.DataFrame(planted(36, 4), columns=words[:4]).assign(valueOf=words * 6, hasOwnProperty=sorted(words * 6))
    table.to_csv("t.csv", index=False)
    options = ["--color-by", "valueOf", "--shape-by", "hasOwnProperty", "--name-by", "valueOf", "--title", "if"]
    pca("fit", "t.csv", "--save-model", "m.json")
    pca("plot", "t.csv", "-m", "m.json", *options, "-o", "c.svg")
    assert {*words} <= {*texts_in("c.svg", "role-legend-label")} and {*words[:4]} <= {*texts_in("c.svg", "axis-label")}
    assert {"valueOf", "hasOwnProperty"} <= {*texts_in("c.svg", "role-legend-title")}
    assert "if" in texts_in("c.svg", "role-title-text")


def test_the_worst_rows_of_a_tall_table_are_drawn_and_all_are_counted(pca, small_blocks):
    small_blocks(20_000)
    values = planted(40_000, 6)
    far = [7, 20_011, 39_998]
    values[far, 0] += [16, 12, 8]
    name = save("t.parquet", values, id=[f"unit{row}" for row in range(len(values))])
    pca("fit", name, "-k", 3, "--save-model", "m.json", "--report", "r.html")
    flagged = len(pca("outliers", name, "-m", "m.json", "--only-flagged").rows) - 1
    page = Path("r.html").read_text()
    assert f"{flagged:,} rows of 40,000 stand out" in page and "Furthest out: unit7, unit20011 and unit39998" in page
    draw(pca, name, "outliers")
    assert {f"unit{row}" for row in far} <= {*texts_in("c.svg")}


def test_each_component_has_its_own_strongest_loadings(pca):
    name = save("t.csv", values := planted(80, 60))
    pca("fit", name, "-k", 6, "--save-model", "m.json")
    draw(pca, name, "loadings")
    named = [text for text in texts_in("c.svg", "axis-label") if text.startswith("v")]
    for component, axis in enumerate(full_svd(values).axes.T[:4]):
        assert {*named[12 * component :][:12]} == {f"v{at}" for at in np.argsort(-np.abs(axis))[:12]}
    assert "PC1, PC2, PC3 and PC4 of 6 components" in " ".join(texts_in("c.svg"))
    draw(pca, name, "biplot")
    assert re.search(r"Arrows for \d+ of 60 features", " ".join(texts_in("c.svg")))


def test_a_rotated_scree_shows_eigenvalues_with_the_rotated_shares_beside_them(pca):
    rotated = pca.json("fit", WINE, "--scale", "-k", 3, "--rotate", "varimax", "--save-model", "m.json")
    draw(pca, WINE, "scree")
    bars = nodes_in("c.svg", "mark-rect role-mark", "path")
    heights = np.array([float(re.search(r"v([\d.]+)", bar.get("d"))[1]) for bar in bars])
    eigenvalues = np.linalg.eigvalsh(pd.read_csv(WINE).select_dtypes("number").corr())[::-1]
    expected = np.append(eigenvalues[:10], rotated["explained_variance"])
    np.testing.assert_allclose(heights / heights[0], expected / expected[0], rtol=1e-3)
    assert "after varimax" in texts_in("c.svg")


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M"])
def test_dates_and_maturities_keep_their_order(pca, pattern):
    dates = pd.date_range("2001-01-01", periods=40, freq="31D").delete([3, 4, 5, 20])
    maturities = ["3M", "6M", "1Y", "2Y", "10Y"]
    pd.DataFrame(planted(36, 5), columns=maturities).assign(day=dates.strftime(pattern)).to_csv("t.csv", index=False)
    pca("fit", "t.csv", "--save-model", "m.json")
    draw(pca, "t.csv", "timeline", "--color-by", "day")
    across = places_of(nodes_in("c.svg", "mark-symbol role-mark", "path"))[:36, 0]
    assert np.corrcoef(across, dates.asi8)[0, 1] > 1 - 1e-9 and f"{dates[-1]:%Y-%m-%d}" in texts_in(
        "c.svg", "legend-label"
    )
    draw(pca, "t.csv", "loadings")
    assert [text for text in texts_in("c.svg") if text in maturities] == maturities


@pytest.mark.parametrize(("step", "span"), [("2D", "2024-03-05 to 2024-05-22"), ("3min", "2024-03-05")])
def test_a_timeline_within_one_year_names_it(pca, step, span):
    moments = pd.date_range("2024-03-05 08:00", periods=40, freq=step).astype(str)
    pca("fit", save("t.csv", planted(40, 4), when=moments), "--save-model", "m.json")
    draw(pca, "t.csv", "timeline")
    assert f"when ({span})" in texts_in("c.svg", "role-axis-title")


def test_twenty_groups_with_long_names_stay_apart(pca):
    groups = [f"a_very_long_shared_prefix_of_the_experiment_batch_{row % 20}" for row in range(100)]
    name = save("t.csv", planted(100, 4), batch=groups)
    pca("fit", name, "--save-model", "m.json")
    fills = []
    for chart in ("scores", "outliers"):
        draw(pca, name, chart, "--color-by", "batch")
        fills.append([point.get("fill") for point in nodes_in("c.svg", "mark-symbol role-mark", "path")])
    assert fills[0] == fills[1] == fills[0][:20] * 5 and len(set(fills[0])) == 20
    assert [text.rpartition("_")[2] for text in texts_in("c.svg", "legend-label")] == [*map(str, range(20))]


def test_letters_that_no_font_has_are_named(pca):
    name = save("t.csv", planted(20, 3), group=["Ωé", "\U00030000"] * 10)  # Only rare fonts have the second.
    pca("fit", name, "--save-model", "m.json")
    assert "no installed font has \U00030000, so" in pca("plot", name, "-m", "m.json", "-o", "c.png").err


def test_chosen_arrows_and_the_grid_of_associations(pca):
    table = pd.read_csv(WINE)[::6]
    table.assign(name=[f"bottle {at}" for at in range(len(table))]).to_csv("t.csv", index=False)
    scores = pca("fit", "t.csv", "--scale", "--label", "hue", "--save-model", "m.json", "-o", "-").table
    correlations = [scores[name].corr(scores["hue"]) for name in ("PC1", "PC2")]
    draw(pca, "t.csv", "circle", "--arrows", "hue,alc*")
    assert {*texts_in("c.svg", "role-mark")} == {"hue", "alcohol", "alcalinity_of_ash"}
    (dashed,) = (line for line in nodes_in("c.svg", "mark-rule", "line") if line.get("stroke-dasharray") == "5,3")
    tip = np.array([-float(dashed.get("x2")), float(dashed.get("y2"))])
    assert tip * 1.3 / 180 == pytest.approx(correlations, abs=0.01)
    assert 'did you mean "hue"' in pca.error("plot", "t.csv", "-m", "m.json", "--arrows", "hu", "-o", "c.svg")
    draw(pca, "t.csv", "associations")
    assert f"{correlations[0]:+.2f}***".replace("-", "−") in texts_in("c.svg")
    draw(pca, "t.csv", "scores", "--name-by", "none", "--color-by", "none")
    assert texts_in("c.svg", "role-mark") == texts_in("c.svg", "role-legend") == []


def test_projected_rows_are_drawn_over_the_reference(pca):
    penguins = pd.read_csv(PENGUINS).dropna().drop(columns="year")
    penguins[9:].to_csv("old.csv", index=False)
    penguins[:9].drop(columns="species").assign(ring=list("ABCDEFGHI")).to_csv("new.csv", index=False)
    old = pca("fit", "old.csv", "--scale", "--save-model", "m.json", "-o", "-").table
    new = pca("transform", "new.csv", "-m", "m.json").table
    draw(pca, "new.csv", "scores", "--reference", "old.csv", "--color-by", "species")
    points = nodes_in("c.svg", "mark-symbol role-mark", "path")
    assert [point.get("opacity") for point in points] == ["0.35"] * len(old) + ["1"] * 9
    assert np.corrcoef(places_of(points)[:, 0], [*old["PC1"], *new["PC1"]])[0, 1] == pytest.approx(1)
    assert {*texts_in("c.svg", "role-mark")} == set("ABCDEFGHI")
    assert texts_in("c.svg", "role-legend-label") == ["Adelie", "Chinstrap", "Gentoo", "projected"]
    assert "--reference cannot" in pca.error(
        "plot", "new.csv", "-m", "m.json", "--reference", "old.csv", "-o", "r.html", code=2
    )


@pytest.mark.parametrize(
    ("name", "times", "span"),
    [
        ("Date", [192607 + month % 6 + 100 * (month // 6) for month in range(30)], "1926-07-01 to 1930-12-01"),
        ("year", range(1990, 2020), "1990-01-01 to 2019-01-01"),
    ],
)
def test_the_timeline_reads_months_and_years(pca, name, times, span):
    pca("fit", save("t.csv", planted(30, 4), **{name: times}), "--label", name, "--save-model", "m.json")
    draw(pca, "t.csv", "timeline")
    assert f"{name} ({span})" in texts_in("c.svg")
