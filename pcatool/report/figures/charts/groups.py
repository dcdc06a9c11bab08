"""Each group's shares of variance, and how far its components have turned from the whole table's."""

from pcatool.report.figures.charts.scene import Scene
from pcatool.report.figures.charts.style import (
    COLORS,
    Axes,
    Chart,
    Spec,
    layer,
    layered,
    named_positions,
    number,
    short,
    word,
)
from pcatool.report.names import cut_apart, plain

_MOST_COMPONENTS, _MOST_NAMED = 4, 24


def groups(scene: Scene, _: Axes) -> Chart:
    assert scene.groups
    label, facts, are_periods = scene.groups
    names = scene.model.basis.names[:_MOST_COMPONENTS]
    rows: list[Spec] = [
        {"at": at, "component": name, "share": short(share), "turn": short(turn)}
        | {"tip": f"{plain(group.name)}, {name}: {share:.1%}, turned by {turn:.1f}°"}
        for at, group in enumerate(facts)
        for name, share, turn in zip(names, group.shares, group.turns, strict=False)
    ]
    named = list(range(0, len(facts), -(-len(facts) // _MOST_NAMED)))
    axis = {"values": named, "labelAngle": -45, "labelOverlap": False, **named_positions("groups")}
    across = number("at", domain=[-0.5, len(facts) - 0.5], nice=False, zero=False)
    color = {"field": "component", "title": None, "scale": {"domain": names, "range": COLORS[: len(names)]}}
    size = 40 if len(facts) < 60 else 10
    # A line would suggest a course between groups that have no order.
    marks: list[Spec] = [{"type": "line", "strokeWidth": 1.5}] if are_periods else []
    marks.append({"type": "point", "filled": True, "size": size, "opacity": 1})
    grid = {"grid": True, "gridColor": "#eee", "minExtent": 36, "tickCount": 4}
    share = number("share", "Share of variance", domain=[0, 1]) | {"axis": grid | {"format": ".0%"}}
    turn = number("turn", "Degrees from the whole table") | {"axis": grid}

    def panel(y: Spec, x_axis: Spec) -> Spec:
        x = across | {"axis": x_axis}
        layers = (layer(rows, mark, x=x, y=y, color=color, tooltip={"field": "tip"}) for mark in marks)
        return layered((scene.area[0], scene.area[1] / 2), *layers)

    panels = [panel(share, {"values": named, "labels": False}), panel(turn, axis | {"title": word("by")})]
    furthest = max(facts, key=lambda group: group.turns[0])
    reading = f"{names[0]} turns furthest in {plain(furthest.name)}, by {furthest.turns[0]:.0f}°."
    words = {"groups": cut_apart([group.name for group in facts], 18), "by": plain(label)}
    return Chart("Components by group", reading, {"vconcat": panels, "spacing": 10}, "", words)
