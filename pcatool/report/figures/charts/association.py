"""How strongly each label goes with each component."""

from pcatool.report.figures.charts.scene import Scene
from pcatool.report.figures.charts.style import (
    BLUE,
    INK,
    NAMES_AXIS,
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

_MOST_LABELS = 12


def association(scene: Scene, _: Axes) -> Chart:
    components, names, every = scene.components, scene.model.basis.names, scene.rows.associations
    found = sorted(every, key=lambda one: -one.strength[components].max())[:_MOST_LABELS]
    rows: list[Spec] = [
        {"label": place, "component": names[at], "share": short(one.strength[at])}
        for place, one in enumerate(found)
        for at in components
    ]
    axis = NAMES_AXIS | {"labelAngle": 0}
    x = {"field": "component", "title": None, "sort": None, "axis": axis | {"orient": "top"}}
    y = {"field": "label", "type": "ordinal", "title": None, "axis": axis | named_positions("labels")}
    fill = number("share", domain=[0, 1], range=["#f3f7fa", BLUE], interpolate="rgb") | {"legend": None}
    ink = {"condition": {"test": "datum.share > 0.6", "value": "white"}, "value": INK}
    text = {"field": "share", "type": "quantitative", "format": ".0%"}
    spec = layered(
        (min(80 * len(components), 400), 32 * len(found)),
        layer(rows, {"type": "rect", "stroke": "white", "strokeWidth": 2}, x=x, y=y, fill=fill),
        layer(rows, {"type": "text"}, x=x, y=y, text=text, color=ink),
    )
    best = max(rows, key=lambda row: row["share"])
    reading = (
        "Each cell is the share of a component's variance that a label accounts for: η² for groups, r² for numbers. "
        f"The strongest link here is {plain(found[0].label)} with {best['component']} ({best['share']:.0%})."
    )
    note = sentences(
        f"The {len(found)} strongest of {len(every)} labels." * (len(found) < len(every)),
        f"{len(components)} of {len(names):,} components." * (len(components) < len(names)),
    )
    return Chart("Labels and components", reading, spec, note, {"labels": cut_apart([one.label for one in found], 20)})
