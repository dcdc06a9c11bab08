"""Features as arrows, and the correlation circle."""

import math
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from pcatool.compute.association import Association
from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.records import items_in
from pcatool.report.figures.charts.name_placement import Point, name_layers, pixels, place_names
from pcatool.report.figures.charts.points import pin_layers
from pcatool.report.figures.charts.scene import FEATURES, PINNED_FEATURE, Scene
from pcatool.report.figures.charts.style import (
    BLUE,
    MUTED,
    VERMILION,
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
from pcatool.report.names import cut_apart, plain
from pcatool.settings import require
from pcatool.wording import listed, quoted, suggestion

_FEW_FEATURES = 15  # Up to so many, each gets an arrow.
_MOST_ARROWS, _MOST_CANDIDATES, _MOST_ASKED = 12, 3000, 100


class Arrows(NamedTuple):
    layers: list[Spec]
    name_layers: list[Spec]
    note: str
    others_named: int


def arrows_for(
    scene: Scene,
    axes: Axes,
    tips: Array,
    label_size: float,
    color: str,
    names: Sequence[str] = (),
    places: Sequence[Point] = (),
) -> Arrows:
    """Named arrows to the features' `tips`, on a square from -1 to 1. Other `names` get the room that is left.

    A label's arrow is its correlations times `label_size`.
    """
    chosen, labels = _asked_for(scene) if scene.figure.arrows else (_distinct_arrows(tips), [])
    side = round(min(scene.area))
    middle = side / 2
    all_tips = [*tips[chosen].tolist(), *((label_size * one.values[list(axes)]).tolist() for one in labels)]
    ends = [(middle * (1 + x), middle * (1 - y)) for x, y in all_tips]
    rows = [
        {"x": round(x, 1), "y": round(y, 1), "angle": round(math.degrees(math.atan2(x - middle, middle - y)) % 360)}
        for x, y in ends
    ]
    arrow_names = [*scene.feature_names(chosen), *cut_apart([one.label for one in labels], 24)]
    placed = place_names([*arrow_names, *names], [*ends, *places], (side, side), len(ends))
    named = sum(row["of"] < len(ends) for row in placed)
    for row in placed:
        if len(chosen) <= row["of"] < len(ends):
            row["ink"] = VERMILION
    layers = _arrow_layers(rows[: len(chosen)], middle, color, [])
    layers += _arrow_layers(rows[len(chosen) :], middle, VERMILION, [5, 3])
    which = "" if scene.figure.arrows else ": the longest that do not overlap"
    note = sentences(
        f"Arrows for {len(chosen)} of {len(tips):,} features{which}." if 0 < len(chosen) < len(tips) else "",
        "Dashed arrows are labels, which had no part in the fit." if labels else "",
        f"No room to name {len(ends) - named} of the arrows." if named < len(ends) else "",
    )
    return Arrows(layers, name_layers(placed), note, len(placed) - named)


def _arrow_layers(rows: list[Spec], middle: float, color: str, dashes: list[int]) -> list[Spec]:
    if not rows:
        return []
    at, hub = {"x": pixels("x"), "y": pixels("y")}, {"value": middle}
    shaft = {"type": "rule", "color": color, "strokeWidth": 1.2, "strokeDash": dashes}
    head = {"type": "point", "shape": "M0,-0.6L0.55,1.1L-0.55,1.1Z", "filled": True, "opacity": 1, "size": 90}
    angle = {"field": "angle", "type": "quantitative", "scale": None}
    return [layer(rows, shaft, **at, x2=hub, y2=hub), layer(rows, head | {"color": color}, **at, angle=angle)]


def _asked_for(scene: Scene) -> tuple[list[int], list[Association]]:
    """The features and the numeric labels that --arrows names. A categorical column stands for its levels."""
    associations = scene.sample.associations if scene.sample else []
    numeric = {found.label: found for found in associations if not found.groups}
    features = scene.features.names
    known = [*features, *numeric]
    chosen: dict[int, None] = {}
    for item in filter(None, items_in(scene.figure.arrows, known)):
        found = [at for at, name in enumerate(known) if name == item]
        found = found or [at for at, name in enumerate(known) if fnmatchcase(name, item) or name.startswith(f"{item}=")]
        if not found:
            hint = (
                f"labels that hold numbers: {listed(list(numeric)) or 'none'}; groups are for --color-by"
                if scene.sample
                else "for a label, name the table too"
            )
            raise PcaError(
                f"--arrows: there is no feature or numeric label {quoted(item)}", suggestion(item, known), hint
            )
        chosen |= dict.fromkeys(found)
    require(len(chosen) <= _MOST_ASKED, f"--arrows names {len(chosen):,} arrows, and the limit is {_MOST_ASKED}")
    return [at for at in chosen if at < len(features)], [numeric[known[at]] for at in chosen if at >= len(features)]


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
    arrows = arrows_for(scene, axes, tips / reach, 1 / reach, BLUE)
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
        f"Features near the circle are shown well, and {plain(scene.features.names[int(shown.argmax())], 60)} best "
        f"({shown.max():.0%} of its variance).",
        "Long arrows that point the same way mark features that rise together.",
        "The components are correlated, so an arrow may pass the circle." if is_oblique else "",
    )
    all_dots = len(scene.listed) == len(tips)
    which = "Each dot is a feature." if all_dots else f"Dots are {len(scene.listed):,} of the strongest."
    return Chart("Correlation circle", reading, spec, sentences(arrows.note, which * many))
