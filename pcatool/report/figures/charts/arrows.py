"""Features as arrows, and the correlation circle."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.report.figures.charts.name_placement import Point, name_layers, pixels, place_names
from pcatool.report.figures.charts.points import pin_layers
from pcatool.report.figures.charts.scene import FEATURES, PINNED_FEATURE, Scene
from pcatool.report.figures.charts.style import (
    BLUE,
    MUTED,
    Axes,
    Chart,
    Spec,
    axis_title,
    layer,
    layered,
    number,
    sentences,
    zero_lines,
)
from pcatool.report.names import plain

_FEW_FEATURES = 15  # Up to so many, each gets an arrow.
_MOST_ARROWS, _MOST_CANDIDATES = 12, 3000


class Arrows(NamedTuple):
    layers: list[Spec]
    name_layers: list[Spec]
    note: str
    others_named: int


def arrows_for(
    scene: Scene, tips: Array, color: str, names: Sequence[str] = (), places: Sequence[Point] = ()
) -> Arrows:
    """Named arrows to `tips`, on a square from -1 to 1. Other `names` get the room that is left."""
    chosen, side = _distinct_arrows(tips), round(min(scene.area))
    middle = side / 2
    ends = [(middle * (1 + x), middle * (1 - y)) for x, y in tips[chosen].tolist()]
    rows = [
        {"x": round(x, 1), "y": round(y, 1), "angle": round(math.degrees(math.atan2(x - middle, middle - y)) % 360)}
        for x, y in ends
    ]
    features = scene.feature_names(chosen)
    placed = place_names([*features, *names], [*ends, *places], (side, side), len(ends))
    named = sum(row["name"] in features for row in placed[: len(features)])
    at, hub = {"x": pixels("x"), "y": pixels("y")}, {"value": middle}
    head = {"type": "point", "shape": "M0,-0.6L0.55,1.1L-0.55,1.1Z", "filled": True, "opacity": 1, "size": 90}
    layers = [
        layer(rows, {"type": "rule", "color": color, "strokeWidth": 1.2}, **at, x2=hub, y2=hub),
        layer(rows, head | {"color": color}, **at, angle={"field": "angle", "type": "quantitative", "scale": None}),
    ]
    note = sentences(
        f"Arrows for {len(chosen)} of {len(tips):,} features: the longest that do not overlap."
        * (len(chosen) < len(tips)),
        f"No room to name {len(chosen) - named} of the arrows." * (named < len(chosen)),
    )
    return Arrows(layers, name_layers(placed), note, len(placed) - named)


def _distinct_arrows(tips: Array) -> list[int]:
    """All of a few features; of many, the longest that do not lie on top of each other."""
    lengths = np.hypot(*tips.T)
    if np.count_nonzero(lengths) <= _FEW_FEATURES:
        return [int(at) for at in np.argsort(-lengths, kind="stable") if lengths[at]]
    chosen: list[int] = []
    longest = lengths.max()
    candidates = np.flatnonzero(lengths > 0.3 * longest)
    if len(candidates) > _MOST_CANDIDATES:
        candidates = np.sort(np.argpartition(-lengths, _MOST_CANDIDATES)[:_MOST_CANDIDATES])
    while candidates.size and len(chosen) < _MOST_ARROWS:
        chosen.append(int(candidates[lengths[candidates].argmax()]))
        candidates = candidates[np.hypot(*(tips[candidates] - tips[chosen[-1]]).T) > 0.17 * longest]
    return chosen


def circle(scene: Scene, axes: Axes) -> Chart:
    model, reach, side = scene.model, 1.3, min(scene.area)
    tips, shown = scene.correlations[:, axes], scene.shown_by(axes)
    measure = "Correlation" if model.standard.centered else "Cosine"
    x, y = (
        number(f"r{at}", f"{measure} with {axis_title(model, at)}", domain=[-reach, reach], nice=False)
        | {"axis": {"values": [-1, -0.5, 0, 0.5, 1]}}
        for at in axes
    )
    ring = {"type": "point", "color": MUTED, "strokeWidth": 1, "opacity": 1, "size": (side / reach) ** 2}
    many = len(tips) > _FEW_FEATURES
    dots = {"type": "circle", "color": BLUE, "opacity": 0.3 if many else 0.01, "size": 22 if many else 120}
    arrows = arrows_for(scene, tips / reach, BLUE)
    spec = layered(
        (side, side),
        layer([{}], ring, x={"datum": 0, "type": "quantitative"}, y={"datum": 0, "type": "quantitative"}),
        *zero_lines(),
        *arrows.layers,
        layer(FEATURES, dots, x=x, y=y, tooltip={"field": "name"}),
        *arrows.name_layers,
        *pin_layers(scene, PINNED_FEATURE, x, y),
    )
    is_oblique = abs(float(scene.correlation_between(axes)[0, 1])) > 1e-6
    reading = sentences(
        f"This view holds over half the variance of {np.count_nonzero(shown > 0.5):,} of the {len(tips):,} "
        f"features; {plain(model.features[int(shown.argmax())], 60)} is shown best ({shown.max():.0%}).",
        "Long arrows that point the same way mark features that rise together.",
        "The components are correlated, so an arrow may pass the circle." * is_oblique,
    )
    all_dots = len(scene.listed) == len(tips)
    which = "Each dot is a feature." if all_dots else f"Dots are {len(scene.listed):,} of the strongest."
    return Chart("Correlation circle", reading, spec, sentences(arrows.note, which * many))
