"""The layers that charts of rows are made of."""

import numpy as np

from pcatool.compute.rows import Array
from pcatool.report.figures.charts.scene import ELLIPSES, PINNED_ROW, POINTS, Scene
from pcatool.report.figures.charts.style import BLUE, INK, VERMILION, Axes, Spec, layer, sentences

ELLIPSE_NOTE = "95% normal ellipses, for groups of 4 or more."
_LOOKS = {100: (48, 0.85), 600: (32, 0.75), np.inf: (16, 0.65)}  # Up to so many points: their size and opacity.
_MOST_NAMES, _MOST_NAMES_UNASKED = 100, 32


def point_layers(scene: Scene, x: Spec, y: Spec, *steps: Spec, fade: float = 1.0, shrink: float = 1.0) -> list[Spec]:
    """`steps` are transforms of the rows. The page paints the points itself, since the reader can change the paint."""
    count = len(scene.rows.scores)
    size, opacity = next(look for most, look in _LOOKS.items() if count <= most)
    size = round(size * shrink * min(min(scene.area) / 300, 1))
    mark = {"type": "point", "filled": True, "size": size, "opacity": opacity * fade, "color": BLUE, "invalid": "show"}
    more = scene.paint.encoding if scene.is_still else {"tooltip": {"field": "tip"}}
    if scene.rows.is_projected is not None:
        more = more | _telling_projected(size)
    layers = [layer(POINTS, mark, x=x, y=y, **more), *pin_layers(scene, PINNED_ROW, x, y)]
    return [one | {"transform": list(steps)} for one in layers]


def _telling_projected(size: int) -> Spec:
    looks = {"opacity": (1, 0.35), "size": (2 * size, size), "stroke": (INK, None), "strokeWidth": (1.2, 0)}
    return {
        channel: {"condition": {"test": "datum.isProjected", "value": projected}, "value": reference}
        for channel, (projected, reference) in looks.items()
    }


def pin_layers(scene: Scene, dataset: str, x: Spec, y: Spec) -> list[Spec]:
    ring: Spec = {"type": "point", "opacity": {"expr": "datum.isPinned || datum.isHit ? 1 : 0"}}
    ring["size"] = {"expr": "datum.isPinned ? 260 : 70"}
    ring["strokeWidth"] = {"expr": "datum.isPinned ? 2.5 : 1.2"}
    ring["color"] = {"expr": f"datum.isPinned ? '{INK}' : '{VERMILION}'"}
    return [] if scene.is_still else [layer(dataset, ring, x=x, y=y)]


def ellipse_layers(scene: Scene, axes: Axes, x: Spec, y: Spec, *steps: Spec) -> list[Spec]:
    """The outlines are made of the fields that rows have, so the rows' `steps` suit them too."""
    if scene.is_still and not scene.figure.ellipses:
        return []
    a, b = axes
    across, up = f"sqrt(datum.spread[{a}][{a}])", f"sqrt(datum.spread[{b}][{b}])"
    lag = f"acos(clamp(datum.spread[{a}][{b}] / ({across} * {up} || 1), -1, 1))"
    outline = [
        {"calculate": "sequence(0, 73)", "as": "step"},
        {"flatten": ["step"]},
        {"calculate": f"datum.mean[{a}] + {across} * cos(datum.step * PI / 36)", "as": f"s{a}"},
        {"calculate": f"datum.mean[{b}] + {up} * cos(datum.step * PI / 36 - {lag})", "as": f"s{b}"},
    ]
    ink = {"field": "ink", "type": "nominal", "scale": None}
    line = layer(ELLIPSES, {"type": "line", "strokeWidth": 1.2}, x=x, y=y, stroke=ink, order={"field": "step"})
    return [line | {"transform": [*outline, *steps]}]


def extent(scene: Scene, axes: Axes) -> Array:
    """The lowest and highest score on each axis, of the points and of any ellipses."""
    ends = [scene.rows.scores[:, axes]]
    for ellipse in scene.paint.ellipses if scene.figure.ellipses else []:
        middle, spread = np.transpose([(ellipse["mean"][at], ellipse["spread"][at][at]) for at in map(str, axes)])
        ends.append(middle + np.outer([-1, 1], np.sqrt(spread)))
    return np.array([np.vstack(ends).min(axis=0), np.vstack(ends).max(axis=0)])


def rows_to_name(scene: Scene, plane: Array, *, unasked: bool) -> Array:
    """The positions of the rows that a picture names, those furthest from the middle first."""
    is_projected = scene.rows.is_projected
    rows = np.arange(len(plane)) if is_projected is None else np.flatnonzero(is_projected)
    is_few = unasked and len(rows) <= _MOST_NAMES_UNASKED and scene.name_label is not None
    if not (scene.is_still and scene.has_names and (is_few or scene.figure.name_by is not None)):
        return np.empty(0, int)
    distance = np.square((plane - plane.mean(axis=0)) / (plane.std(axis=0) + 1e-300)).sum(axis=1)
    return np.asarray(rows[np.argsort(-distance[rows], kind="stable")[:_MOST_NAMES]])


def points_note(scene: Scene, named: int | None = None, *, ellipses: bool = True) -> str:
    is_projected = scene.rows.is_projected
    count = len(scene.rows.scores) if is_projected is None else np.count_nonzero(is_projected)
    notes = [scene.rows.note()]
    if named is not None and named < count:
        notes.append(f"{named} of {count:,} points are named, from the outside in.")
    if ellipses and scene.is_still and scene.figure.ellipses and scene.paint.ellipses:
        notes.append(ELLIPSE_NOTE)
    return sentences(*notes)
