"""The page's main paths in Firefox, which Playwright can drive only in a build of its own."""

import os
import shutil
from pathlib import Path

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

from tests.support import PATIENCE, ROOT, free_port

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 1}
OFFLINE |= {
    f"network.proxy.{scheme}{part}": value
    for scheme in ("http", "ssl")
    for part, value in (("", "127.0.0.1"), ("_port", 9))
}
POINTS = "#scores .mark-symbol.role-mark path:not([fill=transparent])"


@pytest.fixture
def firefox():
    browser = Marionette(
        bin=os.path.realpath(FIREFOX), port=free_port(), headless=True, prefs=OFFLINE, startup_timeout=PATIENCE
    )
    browser.start_session()
    yield browser
    browser.cleanup()


def test_drawing_choosing_searching_pinning_and_going_back(pca, firefox):
    def found(selector):
        return firefox.find_elements(By.CSS_SELECTOR, selector)

    def wait_for(selector, text=""):
        texts = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
        Wait(firefox, PATIENCE).until(lambda _: any(text in one for one in firefox.execute_script(texts, [selector])))

    pca("fit", ROOT / "sample_data/sensors/2026-03-03.csv", "--scale", "-k", 3, "--report", "r.html")
    firefox.navigate(Path("r.html").resolve().as_uri())
    wait_for("body[data-drawn=all]")
    assert len(found(".chart:has(svg .role-mark)")) == 8 and len(found(POINTS)) == 80

    found("select[name=y] option")[2].click()
    wait_for("#scores .role-axis-title", "PC3")
    found("[name=search]")[0].send_keys("3 March 2026 4:15 pm")
    found("#found button")[0].click()
    wait_for("#pinned h2", "2026-03-03 16:15")
    before = found(POINTS)[0].get_attribute("transform")
    found("[data-zoom=in]")[0].click()
    Wait(firefox, PATIENCE).until(lambda _: "zoom=" in firefox.get_url())
    assert found(POINTS)[0].get_attribute("transform") != before

    firefox.refresh()
    wait_for("#scores .role-axis-title", "PC3")
    wait_for("#pinned dd", "expected")
    firefox.go_back()
    wait_for("#scores .role-axis-title", "PC2")
