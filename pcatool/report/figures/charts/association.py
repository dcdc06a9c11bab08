"""How strongly each label goes with each component."""

from pcatool.errors import PcaError
from pcatool.report.figures.charts.scene import Scene
from pcatool.report.figures.charts.style import (
    BLUE,
    INK,
    NAMES_AXIS,
    VERMILION,
    Axes,
    Chart,
    Spec,
    layer,
    layered,
    named_positions,
    number,
    sentences,
    short,
)
from pcatool.report.names import cut_apart, plain

_MOST_IN_A_REPORT, _MOST_ALONE = 12, 40
_LEVELS = 0.05, 0.01, 0.001


def associations(scene: Scene, axes: Axes) -> Chart:
    names, every = scene.model.basis.names, scene.rows.links
    components = list(axes) if scene.figure.axes and scene.figure.chart else scene.components
    if not every:
        raise PcaError("no label holds numbers or groups, so there is nothing to draw", "add --label or --metadata")
    found = sorted(every, key=lambda one: -one.strength[components].max())
    found = found[: _MOST_ALONE if scene.figure.chart else _MOST_IN_A_REPORT]
    rows: list[Spec] = []
    for place, one in enumerate(found):
        p_values = scene.rows.p_values(one)
        for at in components:
            value = one.values[at]
            stars = "*" * sum(p_values[at] <= level for level in _LEVELS)
            text = f"{value:.0%}" if one.groups else f"{value:+.2f}".replace("-", "−")
            # The root of η² is a correlation too, so that equal colours are equal strengths.
            shade = short(value**0.5 if one.groups else value)
            rows.append({"label": place, "component": names[at], "shade": shade, "text": text + stars})

    axis = NAMES_AXIS | {"labelAngle": 0}
    x = {"field": "component", "title": None, "sort": None, "axis": axis | {"orient": "top"}}
    y = {"field": "label", "type": "ordinal", "title": None, "axis": axis | named_positions("labels")}
    fill = number("shade", domain=[-1, 0, 1], range=[VERMILION, "#f7f7f7", BLUE], interpolate="rgb") | {"legend": None}
    ink = {"condition": {"test": "abs(datum.shade) > 0.7", "value": "white"}, "value": INK}
    cell_width = max(54, min(80, 400 / len(components)))
    spec = layered(
        scene.area if scene.figure.size else (cell_width * len(components), 28 * len(found)),
        layer(rows, {"type": "rect", "stroke": "white", "strokeWidth": 2}, x=x, y=y, fill=fill),
        layer(rows, {"type": "text"}, x=x, y=y, text={"field": "text"}, color=ink),
    )
    best = max(rows, key=lambda row: abs(row["shade"]))
    reading = f"The strongest link is that of {plain(found[best['label']].label)} with {best['component']}."
    has_groups = any(one.groups for one in found)
    note = sentences(
        "A signed number is a correlation (r)." if any(not one.groups for one in found) else "",
        "A percentage is how much of the component a label's groups explain (η²)." if has_groups else "",
        "Stars mark links, however weak, that are unlikely by chance: p ≤ 0.05, 0.01 and 0.001.",
        f"The {len(found)} strongest of {len(every)} labels." if len(found) < len(every) else "",
        f"{len(components)} of {len(names):,} components." if len(components) < len(names) else "",
    )
    return Chart("Labels and components", reading, spec, note, {"labels": cut_apart([one.label for one in found], 20)})
