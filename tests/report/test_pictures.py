import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tests.support import PENGUINS, planted, save

CHROMIUM = shutil.which("chromium")
MARKUP = "</script><b>"
CHARTS = ["scree", "scores", "biplot", "circle", "loadings", "outliers"]
OVERLAPS = """() => [...document.querySelectorAll('.chart')].flatMap(chart => {
  const texts = [...chart.querySelectorAll('text')]
    .filter(text => text.getAttribute('opacity') !== '0' && !text.getAttribute('stroke') && text.textContent)
    .map(text => [text.textContent, text.getBoundingClientRect()]);
  return texts.flatMap(([name, a], at) => texts.slice(at + 1)
    .filter(([, b]) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2)
    .map(([other]) => `${chart.id}: ${name} / ${other}`));
})"""


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
def test_the_page_in_a_browser(pca):
    values = planted(120, 30)
    hostile = {
        f'image"\\{MARKUP}': [[MARKUP, "b", "__proto__"][row % 3] for row in range(120)],
        f"{MARKUP}x": values[:, 0] * 3,
    }
    pca("fit", save("t.csv", values, **hostile), "-k", 3, "--report", "r.html")
    problems, requests = [], []
    with sync_playwright() as playwright:
        flags = [
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=flags).new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := Path("r.html").resolve().as_uri())
        page.wait_for_selector("body[data-drawn=all]")
        for chart in [*CHARTS, "labels"]:
            assert page.locator(f"#{chart} svg .role-mark > *").count() > 3, chart
        assert page.locator("b").count() == 0 and page.evaluate(OVERLAPS) == []
        assert MARKUP in page.locator("#scores .role-legend-label").all_text_contents()
        assert f"{MARKUP}x" in page.locator("#loadings text").all_text_contents()

        points = page.locator("#scores .mark-symbol.role-mark path")
        assert points.count() == 120
        points.nth(117).hover(force=True)
        assert MARKUP in page.locator("#vg-tooltip-element").inner_text() and page.locator("b").count() == 0
        before = points.nth(0).get_attribute("transform")
        page.mouse.wheel(0, -300)
        page.wait_for_selector(f'#scores .role-mark path[transform="{before}"]', state="detached")
        page.select_option("select[name=y]", "s2")
        page.wait_for_selector("#scores text:has-text('PC3 (')")
    assert (problems, requests) == ([], [address])


@pytest.mark.parametrize("chart", CHARTS)
def test_one_chart(pca, chart):
    pca("fit", PENGUINS, "--scale", "--label", "year", "--save-model", "m.json")
    pca("plot", PENGUINS, "-m", "m.json", "--chart", chart, "--color-by", "island", "-o", "c.svg")
    text = " ".join(ElementTree.parse("c.svg").getroot().itertext())
    assert {"scree": "Share of variance", "outliers": "99% limits"}.get(chart, "PC1 (68.8%)") in text
    assert ("Torgersen" in text) == (chart in ("scores", "biplot", "outliers"))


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


def test_a_still_chart_names_a_few_points(pca):
    name = save("t.csv", planted(8, 3), sample=[f"vial-{row}" for row in range(8)])
    pca("fit", name, "--save-model", "m.json")
    pca("plot", name, "-m", "m.json", "--chart", "scores", "-o", "s.svg")
    assert all(f">vial-{row}<" in Path("s.svg").read_text() for row in range(8))
