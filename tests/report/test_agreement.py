from pathlib import Path

import pytest

from tests.support import planted, save


@pytest.mark.parametrize("options", [[], ["--robust"]])
def test_the_chart_flags_what_the_command_flags(pca, options):
    values = planted(100, 6)
    values[:15] += 40  # Enough of them to hide each other in a plain fit.
    pca("fit", save("t.csv", values), *options, "--save-model", "m.json", "--report", "fit.svg")
    pca("plot", "t.csv", "-m", "m.json", "-o", "plot.svg")
    flagged = pca.json("outliers", "t.csv", "-m", "m.json")["flagged"]
    assert flagged >= 15
    assert all(f"{flagged} rows of 100 stand out" in Path(name).read_text() for name in ("fit.svg", "plot.svg"))
