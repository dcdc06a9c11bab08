"""Putting names beside points so that no two overlap."""

import math
from collections.abc import Sequence

import numpy as np

from pcatool.compute.rows import Array
from pcatool.report.figures.charts.style import FONT_SIZE, INK, MUTED, Spec, layer
from pcatool.report.terminal.console import text_width

Point = tuple[float, float]
_DISTANCES = np.array([6, 16, 28, 42, 58])[:, None]
_TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 135, -135, 180])


def place_names(names: Sequence[str], points: Sequence[Point], size: Point, spokes: int = 0) -> list[Spec]:
    """Rows for `name_layers` that name `points`, given in pixels.

    Names lean away from the middle, and keep off the lines from there to the first `spokes` points. Earlier names
    choose first, and one that finds no room is left out.
    """
    middle, ends = np.array(size) / 2, np.array(points).reshape(-1, 2)
    taken = np.hstack([ends - 3, ends + 3])
    lines = np.tile((middle + (ends[:spokes] - middle) * np.linspace(0, 1, 24)[:, None, None]).reshape(-1, 2), 2)
    written, leaders = np.empty((0, 4)), np.empty((0, 2, 2))
    rows: list[Spec] = []
    for at, (name, point) in enumerate(zip(names, ends, strict=False)):
        x, y = point.tolist()
        boxes = _boxes(name, x, y, math.atan2(y - middle[1], x - middle[0]))
        edges = np.clip(point, boxes[:, :2], boxes[:, 2:])
        own_leaders = np.stack([np.broadcast_to(point, edges.shape), edges], axis=1)
        free = (boxes[:, :2] >= 0).all(axis=1) & (boxes[:, 2:] <= size).all(axis=1) & ~_overlap(boxes, taken)
        free &= ~_crossing(leaders, boxes).any(axis=0)
        free[len(_TURNS) :] &= ~_crossing(own_leaders[len(_TURNS) :], written).any(axis=1)
        if not name or not free.any():
            continue
        clear = free & ~_overlap(boxes, lines)
        best = int((clear if clear.any() else free).argmax())
        left, top, right, bottom = boxes[best].tolist()
        taken, written = np.vstack([taken, boxes[best]]), np.vstack([written, boxes[best]])
        start = edge = edges[best].tolist()
        if best >= len(_TURNS):  # The nearest places need no leader.
            start, leaders = [x, y], np.concatenate([leaders, own_leaders[best : best + 1]])
        # The box's width is a guess, so the text starts at the side that faces its point.
        align, across = "center", (left + right) / 2
        if abs(across - x) > (right - left) / 3:
            align, across = ("left", left + 2) if across > x else ("right", right - 2)
        places = zip(("x", "y", "x1", "y1", "x2", "y2"), (across, (top + bottom) / 2, *start, *edge), strict=True)
        rows.append({"name": name, "of": at, "align": align} | {key: round(value, 1) for key, value in places})
    return rows


def name_layers(rows: list[Spec]) -> list[Spec]:
    text = {"type": "text", "baseline": "middle", "tooltip": None, "align": {"expr": "datum.align"}}
    at = {"x": pixels("x"), "y": pixels("y"), "text": {"field": "name"}}
    leaders = {"x": pixels("x1"), "y": pixels("y1"), "x2": {"field": "x2"}, "y2": {"field": "y2"}}
    return [
        layer(rows, {"type": "rule", "color": MUTED, "strokeWidth": 0.6}, **leaders),
        layer(rows, text | {"stroke": "white", "strokeWidth": 3, "strokeJoin": "round", "opacity": 0.85}, **at),
        layer(rows, text | {"color": {"expr": f"datum.ink || '{INK}'"}}, **at),
    ]


def in_pixels(shares: Array, size: Point) -> list[Point]:
    """From shares of a plot's width and height, which count upwards, to pixels, which count downwards."""
    return [(across * size[0], (1 - up) * size[1]) for across, up in shares.tolist()]


def pixels(field: str) -> Spec:
    return {"field": field, "type": "quantitative", "scale": None, "axis": None}


def _boxes(name: str, x: float, y: float, outward: float) -> Array:
    """Left, top, right and bottom of each place to try, the best first."""
    wide = sum(character.isupper() or character in "mw" for character in name)
    half_width = FONT_SIZE * (0.27 * text_width(name) + 0.09 * wide) + 2
    half_height = FONT_SIZE / 2 + 1
    across, down = np.cos(outward + _TURNS), np.sin(outward + _TURNS)
    xs = (x + _DISTANCES * across + half_width * np.clip(2.5 * across, -1, 1)).ravel()
    ys = (y + _DISTANCES * down + half_height * np.clip(1.5 * down, -1, 1)).ravel()
    return np.column_stack([xs - half_width, ys - half_height, xs + half_width, ys + half_height])


def _overlap(boxes: Array, others: Array) -> Array:
    left, top, right, bottom = boxes.T[:, :, None]
    others = others[(left.min() < others[:, 2]) & (others[:, 0] < right.max())]
    others = others[(top.min() < others[:, 3]) & (others[:, 1] < bottom.max())]
    hits = (left < others[:, 2]) & (others[:, 0] < right) & (top < others[:, 3]) & (others[:, 1] < bottom)
    return np.asarray(hits.any(axis=1))


def _crossing(lines: Array, boxes: Array) -> Array:
    """For each line, given by its two ends, which boxes it passes through."""
    starts, steps = lines[:, None, 0], lines[:, None, 1] - lines[:, None, 0]
    steps = np.where(steps == 0, 1e-9, steps)
    near, far = (boxes[:, :2] - starts) / steps, (boxes[:, 2:] - starts) / steps
    enters = np.minimum(near, far).max(axis=2)
    leaves = np.maximum(near, far).min(axis=2)
    return np.asarray(np.maximum(enters, 0) < np.minimum(leaves, 1))
