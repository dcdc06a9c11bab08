"""Names beside points never hide each other, nor another's line."""

from itertools import permutations

import numpy as np
import pytest

from pcatool.report.figures.charts.name_placement import place_names


@pytest.mark.parametrize("seed", range(5))
def test_no_leader_runs_behind_a_name(seed):
    random = np.random.default_rng(seed)
    rows = place_names([f"sample {at}" for at in range(45)], random.normal(200, 45, (45, 2)).tolist(), (400, 400))
    assert sum(row["x1"] != row["x2"] for row in rows) > 5
    for line, name in permutations(rows, 2):
        x, y = np.linspace([line["x1"], line["y1"]], [line["x2"], line["y2"]], 60).T
        left = name["x"] - {"left": 0, "center": 22, "right": 44}[name["align"]]
        assert not ((left < x) & (x < left + 44) & (abs(y - name["y"]) < 5)).any()
