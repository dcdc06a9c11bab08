"""How a label colours and shapes the points."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pcatool.report.figures.charts.style import COLORS, FAINT, MUTED, SHAPES, Spec, named_positions, number, short, word
from pcatool.report.label_scales import MISSING, MOST_COLORS, Legend, groups_of, is_continuous, scale_of
from pcatool.report.names import cut_apart, plain
from pcatool.report.row_sample import RowSample, SampledLabel

_LEAST_IN_ELLIPSE = 4
_WEEK = 7 * 86_400_000


class Paint(NamedTuple):
    """Parts that are laid over a chart of rows, here or by the page. A shape goes over a colour."""

    encoding: Spec
    words: Spec
    fields: Spec  # A value for each row.
    ellipses: list[Spec]

    def under(self, other: Paint) -> Paint:
        return Paint(
            self.encoding | other.encoding, self.words | other.words, self.fields | other.fields, self.ellipses
        )


NO_PAINT = Paint({}, {}, {}, [])


def color_paint(sample: RowSample, label: SampledLabel, components: list[int]) -> Paint:
    scale = scale_of(label)
    words: Spec = {"colorTitle": plain(label.name)}
    if scale is not None and is_continuous(scale):
        color = number("color", scheme="viridis", zero=False)
        color["legend"] = {"gradientLength": 140, "gradientThickness": 12, "title": word("colorTitle")}
        if scale.is_time:  # Vega's own scales of time use only two colours of a scheme.
            ticks = np.linspace(np.nanmin(scale.values), np.nanmax(scale.values), 3)
            pattern = "%Y-%m-%d" if ticks[2] - ticks[0] > _WEEK else "%Y-%m-%d %H:%M"
            color["legend"] |= {"values": ticks.tolist(), "labelExpr": f"utcFormat(datum.value, '{pattern}')"}
        color["condition"] = {"test": "!isValid(datum.color)", "value": FAINT}
        values = [value if np.isfinite(value) else None for value in scale.values.tolist()]
        return Paint({"color": color}, words, {"color": values}, [])
    groups = groups_of(label, scale, MOST_COLORS)
    colors = COLORS[: groups.real] + [FAINT if name == MISSING else MUTED for name in groups.names[groups.real :]]
    shapes = [SHAPES[at % 6] for at in range(len(colors))]
    encoding = {"color": _by_group("color", colors), "shape": _by_group("color", shapes)}
    words["colorNames"] = cut_apart(groups.names)
    return Paint(encoding, words, {"color": groups.codes}, _ellipses(sample, groups, components))


def shape_paint(label: SampledLabel) -> Paint:
    groups = groups_of(label, scale_of(label), len(SHAPES) - 2)
    shape = _by_group("shape", SHAPES[: len(groups.names)])
    shape["legend"] |= {"symbolFillColor": MUTED, "values": list(shape["scale"]["domain"])}
    shape["scale"]["domain"].append(-1)  # Vega-Lite would merge this legend with a colour's of the same domain.
    words = {"shapeTitle": plain(label.name), "shapeNames": cut_apart(groups.names)}
    return Paint({"shape": shape}, words, {"shape": groups.codes}, [])


def _by_group(field: str, looks: list[str]) -> Spec:
    scale = {"domain": list(range(len(looks))), "range": looks}
    legend = named_positions(f"{field}Names") | {"title": word(f"{field}Title")}
    return {"field": field, "type": "nominal", "scale": scale, "legend": legend}


def _ellipses(sample: RowSample, groups: Legend, components: list[int]) -> list[Spec]:
    """Each group's mean, and its covariance times the squared radius that holds 95 % of a normal group."""
    found, codes = [], np.array(groups.codes)

    def by_component(values: Iterable[object]) -> Spec:
        return dict(zip(map(str, components), values, strict=True))

    for code in range(groups.real):
        scores = sample.scores[(codes == code) & sample.by_lot][:, components]
        if len(scores) >= _LEAST_IN_ELLIPSE and scores.shape[1] > 1:
            freedom = len(scores) - 1
            spread = np.cov(scores.T) * freedom * (0.05 ** (-2 / freedom) - 1)  # Twice the F(2, freedom) quantile.
            rows = by_component(by_component(map(short, row)) for row in spread.tolist())
            found.append({"ink": COLORS[code], "mean": by_component(scores.mean(axis=0).tolist()), "spread": rows})
    return found
