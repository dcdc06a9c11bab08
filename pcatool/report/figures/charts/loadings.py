"""Loadings, as bars or, where the features have an order, as curves."""

import math
import re

import numpy as np

from pcatool.compute.rows import Array
from pcatool.report.figures.charts.scene import CURVES, Scene
from pcatool.report.figures.charts.style import (
    BLUE,
    COLORS,
    NAMES_AXIS,
    ORANGE,
    Axes,
    Chart,
    Spec,
    axis_title,
    layer,
    layered,
    named_positions,
    number,
    sentences,
    short,
    zero_lines,
)
from pcatool.report.meaning import meaning_of
from pcatool.wording import in_words

_MOST_BARS, _TOP_BARS = 20, 12
# A wavelength, a mass or a maturity, as in 1100, 900 nm or 10Y.
_MEASURE = re.compile(r"(?i)\s*-?\d+([.,]\d+)?\s*(nm|[µu]m|cm-1|ppm|k?hz|[dwmy]|mo|yr|(day|week|month|year)s?)?\s*")


def loadings(scene: Scene, axes: Axes) -> Chart:
    model, count = scene.model, len(scene.loadings)
    reading = " ".join(f"{model.basis.names[at]} {meaning_of(scene.features, at)}." for at in axes[:2])
    which = (
        f"{in_words([model.basis.names[at] for at in axes])} of {model.k:,} components." if len(axes) < model.k else ""
    )
    if count > _MOST_BARS and _are_ordered(scene):
        step = scene.curve_positions.step
        spec, words = _curves(scene, axes)
        return Chart(
            "Loadings", reading, spec, sentences(which, f"One feature in {step} is drawn." if step > 1 else ""), words
        )
    if count > _MOST_BARS:
        shown = [scene.ranking[at][:_TOP_BARS] for at in axes]
        shown = [top[np.argsort(-scene.loadings[top, at], kind="stable")] for top, at in zip(shown, axes, strict=True)]
        which = sentences(which, f"Each has its {_TOP_BARS} strongest of {count:,} features.")
    elif _are_ordered(scene) or all(re.search(r"\d", name) for name in scene.features.names):
        shown = [np.arange(count)]
    else:
        shown = [np.argsort(-scene.loadings[:, axes[0]], kind="stable")]
    words = {f"bars{place}": scene.feature_names(positions, 20) for place, positions in enumerate(shown)}
    return Chart("Loadings", reading, _bars(scene, axes, shown), which, words)


def _are_ordered(scene: Scene) -> bool:
    """By their names, or because neighbours have almost the same loadings, as in a spectrum."""
    leading = scene.features.pattern[:, :3]
    is_smooth = np.square(np.diff(leading, axis=0)).sum() < 0.15 * np.square(leading - leading.mean(axis=0)).sum()
    names = scene.features.names
    # Numbers in no order are ids, such as those of genes.
    if not is_smooth and all(name.isdecimal() for name in names):
        steps = np.diff([float(name) for name in names])
        return bool(steps.min() * steps.max() > 0 and np.abs(steps).max() <= 3 * np.abs(steps).min())
    return bool(is_smooth) or all(map(_MEASURE.fullmatch, names))


def _curves(scene: Scene, axes: Axes) -> tuple[Spec, Spec]:
    last = len(scene.loadings) - 1
    titles = [axis_title(scene.model, at) for at in axes]
    ticks = np.linspace(0, last, 6).astype(int).tolist()
    x = number("at", "Feature", nice=False, domain=[0, last])
    x["axis"] = {"values": ticks, "labelExpr": f"words.curveTicks[indexof({ticks}, datum.value)]"}
    lines = [
        layer(
            CURVES,
            {"type": "line", "strokeWidth": 1.6},
            x=x,
            y=number(f"w{at}", "Loading"),
            color={"datum": title, "scale": {"domain": titles, "range": COLORS}},
        )
        for at, title in zip(axes, titles, strict=True)
    ]
    # A tooltip on a line would give its first point, so each feature has a strip of its own.
    tip = [
        {"field": "name", "title": "Feature"},
        *({"field": f"w{at}", "title": scene.model.basis.names[at]} for at in axes),
    ]
    strip = {"type": "rule", "strokeWidth": 4, "opacity": 0}
    strips = [] if scene.is_still else [layer(CURVES, strip, x=x, tooltip=tip)]
    return layered(scene.area, *lines, *zero_lines("y"), *strips), {"curveTicks": scene.feature_names(ticks, 11)}


def _bars(scene: Scene, axes: Axes, shown: list[Array]) -> Spec:
    """`shown` has the features of each panel, or one list for all."""
    is_shared = len(shown) == 1
    columns = len(axes) if is_shared else 2
    reach = short(1.05 * max(abs(scene.loadings[scene.ranking[at][0], at]) for at in axes))
    tick = float(f"{0.65 * reach:.1g}")
    color = {"condition": {"test": "datum.weight < 0", "value": ORANGE}, "value": BLUE}
    width = scene.area[0] / columns
    height = scene.area[1] / math.ceil(len(axes) / columns)
    if not scene.figure.size:
        width = min((width * 0.85) if is_shared else 140, 260)
        height = min(34 * len(shown[0]), max(height, 200))
    panels = []
    for place, component in enumerate(axes):
        positions = shown[0 if is_shared else place]
        rows = [
            {"n": n, "at": int(at), "weight": short(weight), "tip": f"{name}: {weight:+.3g}"}
            for n, (at, name, weight) in enumerate(
                zip(positions, scene.feature_names(positions, 80), scene.loadings[positions, component], strict=True)
            )
        ]
        names = named_positions(f"bars{place}") | NAMES_AXIS | {"labelOverlap": False}
        y: Spec = {"field": "n", "type": "ordinal", "title": None, "axis": None if is_shared and place else names}
        y["scale"] = {"paddingInner": 0.3, "paddingOuter": 0.2}
        x = number("weight", axis_title(scene.model, component), domain=[-reach, reach], nice=False)
        x["axis"] = {"values": [-tick, 0, tick], "format": "~g"}
        bars = layer(rows, {"type": "bar"}, x=x, y=y, color=color, tooltip={"field": "tip"})
        panels.append(layered((width, max(height, 12 * len(rows))), bars, *zero_lines("x")))
    return {"concat": panels, "columns": columns, "spacing": 16}
