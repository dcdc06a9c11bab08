"""The page in a browser. Its numbers are checked against a full SVD and the command's own tables."""

import io
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect, sync_playwright

from tests.support import COMMAND, PATIENCE, ROOT, full_svd, planted, save

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
expect.set_options(timeout=1000 * PATIENCE)
FLAGS = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
MARKUP = "</script><b>"
GROUPS = [MARKUP, "if", "__proto__", "constructor"]
CHARTS = ["scores", "loadings", "scree", "biplot", "circle", "outliers", "timeline", "pairs", "associations"]
POINTS = "#scores .mark-symbol.role-mark path:not([fill=transparent])"
OVERLAPS = """() => [...document.querySelectorAll('.chart')].flatMap(chart => {
  const texts = [...chart.querySelectorAll('text')]
    .filter(text => text.getAttribute('opacity') !== '0' && !text.getAttribute('stroke') && text.textContent)
    .map(text => [text.textContent, text.getBoundingClientRect()]);
  return texts.flatMap(([name, a], at) => texts.slice(at + 1)
    .filter(([, b]) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2)
    .map(([other]) => `${chart.id}: ${name} / ${other}`));
})"""


TEXT_SIZES = """() => [...document.querySelectorAll('body *:not(script, option, noscript)')]
  .filter(node => node.checkVisibility())
  .filter(node => [...node.childNodes].some(child => child.nodeType === 3 && child.data.trim()))
  .map(node => {
    const svg = node.closest('svg');
    const shrinking = svg ? svg.getBoundingClientRect().width / svg.viewBox.baseVal.width : 1;
    return parseFloat(getComputedStyle(node).fontSize) * shrinking;
  })"""
RINGS = ".mark-symbol.role-mark path[fill=transparent][opacity='1']"


class Report(NamedTuple):
    address: str
    table: pd.DataFrame
    scores: pd.DataFrame
    loadings: pd.DataFrame
    shares: np.ndarray
    flagged: pd.DataFrame


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, values = tmp_path_factory.mktemp("page"), planted(120, 30)
    values[[17, 60], [4, 9]] += [3, 4]
    table = pd.DataFrame(values, columns=[f"{MARKUP}x", "=1+1", *(f"v{at}" for at in range(2, 30))])
    table = table.assign(id=[f"vial-{row}" for row in range(119)] + ["Łódź café"], blank=np.nan, kind=GROUPS * 30)
    table["day"] = pd.date_range("2024-02-20", periods=120).strftime("%d.%m.%Y")
    table[f'image"\\{MARKUP}'] = np.where(values[:, 2] > np.median(values[:, 2]), "high", "low")
    table.to_csv(folder / "t.csv", index=False)

    def run(line):
        return subprocess.run([COMMAND, *line.split()], cwd=folder, check=True, capture_output=True).stdout

    run("fit t.csv -k 3 --color-by kind --report r.html --out-dir .")
    flagged = pd.read_csv(io.BytesIO(run("outliers t.csv -m model.json --limits theory --only-flagged")))
    scores, loadings = pd.read_csv(folder / "scores.csv"), pd.read_csv(folder / "loadings.csv", index_col=0)
    variances = full_svd(values).variances
    return Report((folder / "r.html").as_uri(), table, scores, loadings, variances / variances.sum(), flagged)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS, timeout=1000 * PATIENCE)


def opened(browser, address, width, height, **options):
    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    page.set_default_timeout(1000 * PATIENCE)
    problems = []
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.url.startswith((address, "blob:")) or problems.append(request.url))
    page.goto(address)
    yield settled(page)
    assert problems == [] and page.locator("b").count() == 0


@pytest.fixture(scope="module")
def laptop(browser, report):
    yield from opened(browser, report.address, 1280, 720, permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(laptop):
    """One page serves every test, and is put back as it opened."""
    yield laptop
    laptop.keyboard.press("Escape")
    laptop.evaluate("history.pushState(null, '', '#'); dispatchEvent(new Event('popstate')); scrollTo(0, 0)")
    settled(laptop)


@pytest.fixture
def phone(browser, report):
    yield from opened(browser, report.address, 390, 844, has_touch=True, is_mobile=True)


def settled(page):
    page.wait_for_selector("body[data-drawn=all]")
    return page


def choose(page, **choices):
    for name, label in choices.items():
        page.select_option(f"select[name={name}]", **({"index": label} if isinstance(label, int) else {"label": label}))
    settled(page)


def of_points(page, attribute):
    return page.locator(POINTS).evaluate_all(f"points => points.map(point => point.getAttribute('{attribute}'))")


def assert_shows(page, report, across, up):
    places = np.array([re.findall(r"[-\d.]+", place) for place in of_points(page, "transform")], float)
    scores = report.scores[[f"PC{across + 1}", f"PC{up + 1}"]]
    assert_allclose(np.corrcoef(places.T, scores.T)[[0, 1], [2, 3]], [1, -1], atol=1e-6)
    assert f"shows {report.shares[[across, up]].sum():.1%} of" in page.inner_text("#scores-reading")
    for chart in ("scores", "loadings", "biplot", "circle", "timeline"):
        titles = " ".join(page.locator(f"#{chart} .role-axis-title").all_text_contents())
        assert re.findall(r"PC\d \(.*?\)", titles) == [f"PC{at + 1} ({report.shares[at]:.1%})" for at in (across, up)]


def cells(page, name):
    rows = page.locator(f"#{name}-table tbody tr")
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")


def pinned(page):
    return dict(zip(*(page.locator(f"#pinned {tag}").all_text_contents() for tag in ("dt", "dd")), strict=True))


def test_it_opens_with_the_scores_and_draws_everything(page, report):
    assert f"hold {report.shares[:3].sum():.1%} of" in page.inner_text("#opening")
    box = page.locator("#scores svg").bounding_box()
    assert box["y"] + box["height"] <= 720
    assert_shows(page, report, 0, 1)
    for chart in CHARTS:
        assert page.locator(f"#{chart} svg .role-mark > *").count() > 3, chart
    assert page.evaluate(OVERLAPS) == []
    assert {*page.locator("#scores .role-legend-label").all_text_contents()} == {*GROUPS}
    assert "noise level (" in page.inner_text("#scree") and page.is_visible("text=Misfit (Q) >> nth=0")


def test_printed_text_is_at_least_7_points(page):
    page.set_viewport_size({"width": 718, "height": 1000})  # A4 within its margins.
    page.emulate_media(media="print")
    assert min(page.evaluate(TEXT_SIZES)) * 72 / 96 >= 7
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1280, "height": 720})


def test_the_axes_change_every_chart_and_caption_and_survive_back(page, report):
    choose(page, y=2)
    assert_shows(page, report, 0, 2)
    third = report.scores["PC3"]
    share = third.groupby(report.table["kind"]).transform("mean").var() / third.var()
    assert f"and {share:.0%} of PC3" in page.inner_text("#scores-reading")
    page.locator("#loadings .mark-rect path").nth(12).hover()
    assert page.inner_text("#vg-tooltip-element").startswith(report.loadings["PC3"].idxmax().lstrip("'") + ": +")
    choose(page, x=2)
    assert_shows(page, report, 2, 0)
    page.reload()
    assert_shows(settled(page), report, 2, 0)
    page.go_back()
    expect(page.locator("select[name=x]")).to_have_value("0")
    assert_shows(settled(page), report, 0, 2)


def test_colouring_by_a_feature(page, report):
    choose(page, color="v7")
    greens = [int(re.findall(r"\d+", fill)[1]) for fill in of_points(page, "fill")]  # Green rises all along viridis.
    assert np.corrcoef(greens, report.table["v7"])[0, 1] > 0.99


def test_a_flagged_line_names_its_columns_and_pins_its_row(page, report):
    page.click("#flagged-table tr:has-text('vial-60')")
    facts, row = pinned(page), report.table.iloc[60]
    value, expected = map(float, re.match(r"v9 = (\S+) \(expected (\S+)\)", facts["Most unusual"]).groups())
    assert (value, expected) == (pytest.approx(row["v9"], rel=1e-3), pytest.approx(row["v9"] - 4, abs=0.8))
    assert facts["day"] == row["day"]
    (line,) = (line for line in cells(page, "flagged") if "vial-60" in line)
    assert {row["day"], facts["Most unusual"]} <= {*line}
    page.reload()
    assert pinned(settled(page)) == facts


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        *((date, [15]) for date in ("2024-03-05", "5 March 2024", "Mar 5th, 2024", "20240305", "5. Mar")),
        ("03/05/24", [15, 74]),
        ("feb 2024", range(1, 11)),
        ("lodz CAFE", [120]),
        ("vial-1", [2, *range(11, 21), *range(101, 120)]),
    ],
)
def test_search_lists_and_rings_all_its_hits(page, text, rows):
    page.fill("[name=search]", text)
    assert [int(found) for found in re.findall(r"\(row (\d+)\)", page.text_content("#found"))] == list(rows)
    expect(page.locator(f"#scores {RINGS}")).to_have_count(len(rows))


def test_search_says_why_something_is_not_there(page):
    for text, why in {"blank": "blank was set aside (empty)", "kind": "kind is a label", "zzz": "Nothing on"}.items():
        page.fill("[name=search]", text)
        assert why in page.inner_text("#found")


def test_colour_shape_and_ellipses(page, report):
    choose(page, color=4, shape="kind")
    for attribute, label in (("fill", report.table.iloc[:, -1]), ("d", report.table["kind"])):
        assert (pd.factorize(np.array(of_points(page, attribute)))[0] == pd.factorize(label)[0]).all()
    page.check("[name=ellipses]")
    assert settled(page).locator("#scores .mark-line path").count() == 2


def test_pinning_by_mouse_search_and_keyboard(page, report):
    page.locator(POINTS).nth(row := int(report.scores["PC1"].argmax())).click()
    facts = pinned(page)
    assert (facts["id"], facts["kind"], facts["Row"]) == (f"vial-{row}", GROUPS[row % 4], str(row + 1))
    assert_allclose([float(facts[f"PC{n}"]) for n in (1, 2, 3)], report.scores.iloc[row, -3:].astype(float), rtol=1e-3)
    expect(page.locator("#biplot .mark-symbol.role-mark path[stroke-width='2.5'][opacity='1']")).to_have_count(1)
    page.locator("#scores").press("ArrowLeft")
    assert pinned(page)["id"] == f"vial-{report.scores['PC1'].nlargest(2).index[1]}"
    page.fill("[name=search]", "VIAL-11")
    page.keyboard.press("Enter")
    assert pinned(page)["Row"] == "12"
    page.fill("[name=search]", "v27")
    page.click("#found button")
    assert_allclose([*map(float, pinned(page).values())], report.loadings.loc["v27"], rtol=1e-3)
    page.click("#pinned button")
    assert page.is_hidden("#pinned")


def test_tables_sort_and_copy(page, report):
    largest = report.loadings["PC1"].abs().nlargest(15)
    assert_allclose([abs(float(line[1])) for line in cells(page, "loadings")], largest, atol=6e-4)
    page.click("#scores-table th:has-text('PC3') button")
    page.click("#scores-table .copy-shown")
    expect(page.locator("#scores-table .copy-shown")).to_have_text("Copied")
    copied = pd.read_csv(io.StringIO(page.evaluate("navigator.clipboard.readText()")), sep="\t")
    assert [*copied["Name"]] == [*report.scores.nlargest(15, "PC3")["id"]]
    page.click("#loadings-table th:has-text('PC2') button")
    page.click("#loadings-table .more")
    expected = report.loadings.sort_values("PC2", ascending=False)
    assert_allclose(np.array(cells(page, "loadings"))[:, 1:].astype(float), expected, atol=6e-4)
    page.click("#loadings-table .copy")
    expect(page.locator("#loadings-table .copy")).to_have_text("Copied")
    copied = pd.read_csv(io.StringIO(page.evaluate("navigator.clipboard.readText()")), sep="\t", index_col=0)
    assert_allclose(copied, expected, rtol=1e-4)
    assert "'=1+1" in copied.index
    assert [row[2] for row in cells(page, "variance")] == [f"{share:.1%}" for share in report.shares[:15]]
    page.click("#flagged-table th:has-text('Row') button")
    assert [row[1] for row in cells(page, "flagged")] == [*report.flagged["id"][::-1]] and len(report.flagged) >= 2


def test_saving_a_chart(page):
    saved = {}
    for kind in ("svg", "png"):
        with page.expect_download() as download:
            page.click(f"#biplot-section [data-save={kind}]")
        assert download.value.suggested_filename == f"biplot-PC1-PC2.{kind}"
        saved[kind] = Path(download.value.path()).read_bytes()
    assert saved["png"].startswith(b"\x89PNG") and len(saved["png"]) > 20_000
    assert b"__proto__" in saved["svg"] and b"of 30 features" in saved["svg"]


def test_the_wheel_scrolls_unless_control_is_held(page):
    before = of_points(page, "transform")
    page.hover("#scores", position={"x": 200, "y": 100})
    page.keyboard.down("Control")
    page.mouse.wheel(0, -200)
    page.keyboard.up("Control")
    expect(page.locator(POINTS).first).not_to_have_attribute("transform", before[0])
    page.dblclick("#scores", position={"x": 200, "y": 100})
    expect(page.locator(POINTS).first).to_have_attribute("transform", before[0])
    page.mouse.wheel(0, 60)
    page.wait_for_function("scrollY > 0")
    assert of_points(page, "transform") == before


def test_buttons_zoom_and_the_zoom_outlasts_a_colour_and_a_reload(page):
    before = of_points(page, "transform")
    for _ in range(12):
        page.click("[data-zoom=in]")
    expect(page).to_have_url(re.compile("zoom="))
    zoomed = of_points(page, "transform")
    picture = page.locator("#scores svg").bounding_box()
    for title in (one.bounding_box() for one in page.locator("#scores .role-axis-title text").all()):
        assert title["x"] >= picture["x"] and title["y"] + title["height"] <= picture["y"] + picture["height"]
    choose(page, color="v7")
    assert of_points(page, "transform") == zoomed != before
    page.reload()
    assert of_points(settled(page), "transform") == zoomed
    page.click("[data-zoom=reset]")
    expect(page.locator(POINTS).first).to_have_attribute("transform", before[0])


def test_a_phone(phone, report):
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    phone.locator(POINTS).nth(row := int(report.scores["PC2"].argmax())).tap()
    assert pinned(phone)["id"] == f"vial-{row}"
    chart = phone.locator("#scores").bounding_box()
    assert -1 <= chart["y"] < chart["y"] + chart["height"] <= phone.locator("#pinned").bounding_box()["y"] + 1


@pytest.mark.parametrize(
    ("options", "charts"),
    [([], ["loadings", "scree"]), (["t.csv"], ["scores", "loadings", "scree", "outliers", "timeline"])],
)
def test_one_component_with_and_without_rows(pca, browser, options, charts):
    pca("fit", save("t.csv", planted(20, 3)), "-k", 1, "--save-model", "m.json")
    pca("plot", *options, "-m", "m.json", "-o", "r.html")
    for page in opened(browser, Path("r.html").resolve().as_uri(), 1280, 720):
        assert page.locator(".chart:has(.role-mark)").evaluate_all("all => all.map(chart => chart.id)") == charts


def test_a_transposed_table_has_samples_and_a_survey_has_answers_to_colour_by(pca, browser):
    pca("fit", ROOT / "sample_data/counts.csv", "--transpose", "--log", "--report", "t.html")
    pca("fit", ROOT / "sample_data/households.csv", "--categorical", "all", "--scale", "--report", "h.html")
    for page in opened(browser, Path("t.html").resolve().as_uri(), 1280, 720):
        assert re.findall(r"(?i).*\brows?\b.*", page.inner_text("body")) == []
    for page in opened(browser, Path("h.html").resolve().as_uri(), 1280, 720):
        choose(page, color="floor")
        floors = pd.read_csv(ROOT / "sample_data/households.csv")["floor"]
        assert (pd.factorize(np.array(of_points(page, "fill")))[0] == pd.factorize(floors)[0]).all()
