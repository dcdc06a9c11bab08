"""The first two components as a scatter of characters."""

from collections import Counter, defaultdict

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.rows import Array
from pcatool.report.label_scales import groups_of, scale_of
from pcatool.report.names import cut_apart
from pcatool.report.row_sample import RowSample
from pcatool.report.terminal.console import Line, clipped, number_text, text_width

_HEIGHT = 14
_MARGIN = 12
# Shapes differ too, so the groups can be told apart without colour.
_MARKS = [
    *zip("●▲■◆▼✚", ["deep_sky_blue1", "orange1", "spring_green3", "orchid", "yellow1", "red1"], strict=True),
    *zip("xo*=", ["cyan", "tan", "medium_purple1", "light_pink1"], strict=True),
    ("+", "dim"),
    (".", "dim"),
]


def scatter(model: Model, sample: RowSample, width: int) -> list[Line]:
    groups, of_row, title = _groups(sample)
    across = min(width, 80) - _MARGIN - 2
    x, y = sample.scores[:, :2].T if model.k > 1 else (sample.row_numbers, sample.scores[:, 0])
    counts: defaultdict[tuple[int, int], Counter[int]] = defaultdict(Counter)
    for column, row, group in zip(_bins(x, across), _bins(-y, _HEIGHT), of_row, strict=True):
        counts[row, column][group] += 1
    x_name, y_name = model.basis.names[:2] if model.k > 1 else ("row", model.basis.names[0])
    sides = {0: number_text(y.max()), _HEIGHT // 2: y_name, _HEIGHT - 1: number_text(y.min())}
    lines: list[Line] = []
    for row in range(_HEIGHT):
        marks = [
            _MARKS[counts[row, column].most_common(1)[0][0]] if (row, column) in counts else " "
            for column in range(across)
        ]
        lines.append([(f"{sides.get(row, ''):>{_MARGIN - 1}} │", "dim"), *marks])
    low, high = number_text(x.min()), number_text(x.max())
    lines.append([(" " * _MARGIN + "└" + "─" * across, "dim")])
    lines.append([(" " * (_MARGIN + 1) + low + x_name.center(across - len(low) - len(high)) + high, "dim")])
    legend: list[str | tuple[str, str]] = [(f"{clipped(title, _MARGIN - 3):>{_MARGIN - 1}}", "dim")]
    used = 0
    for mark, name in zip(_MARKS, groups, strict=False):
        text = " " + clipped(name, 40)
        if used + text_width(text) + 3 > across:
            lines.append(legend)
            legend, used = [" " * (_MARGIN - 1)], 0
        legend += ["  ", mark, text]
        used += text_width(text) + 3
    return [*lines, legend] if groups else lines


def _bins(values: Array, count: int) -> list[int]:
    span = float(np.ptp(values)) or 1.0
    return [int(place) for place in np.round((values - values.min()) / span * (count - 1))]


def _groups(sample: RowSample) -> tuple[list[str], list[int], str]:
    if (label := sample.color_label()) is None:
        return [], [0] * len(sample.scores), ""
    groups = groups_of(label, scale_of(label), len(_MARKS) - 2)
    return cut_apart(groups.names, 20), groups.codes, label.name
