"""Putting names beside points so that no two overlap."""

import math
from collections.abc import Sequence

from pcatool.report.charts.style import FONT_SIZE, INK, MUTED, Spec, layer
from pcatool.report.console import text_width

Point = tuple[float, float]
Box = tuple[float, float, float, float]
_DISTANCES = (6, 16, 28, 42, 58)
_TURNS = (0, 30, -30, 60, -60, 90, -90, 135, -135, 180)


def name_layers(names: Sequence[str], points: Sequence[Point], size: Point, hub: Point | None = None) -> list[Spec]:
    """Layers that name `points`, given in pixels. Names lean away from `hub`, and keep off the lines from it.

    Earlier names choose first, and one that finds no room is left out.
    """
    marks = [(x - 3, y - 3, x + 3, y + 3) for x, y in points]
    steps = [step / 24 for step in range(24)] if hub else []
    origin = hub or (size[0] / 2, size[1] / 2)
    spokes = [
        (origin[0] + (x - origin[0]) * step, origin[1] + (y - origin[1]) * step) for x, y in points for step in steps
    ]
    rows: list[Spec] = []
    for name, (x, y) in zip(names, points, strict=True):
        outward = math.atan2(y - origin[1], x - origin[0])
        boxes = [
            (distance, _box(name, x, y, distance, outward + math.radians(turn)))
            for distance in _DISTANCES
            for turn in _TURNS
        ]
        free = [(far, box) for far, box in boxes if _within(box, size) and not any(_overlap(box, m) for m in marks)]
        clear = [(far, box) for far, box in free if not any(_overlap(box, (*spoke, *spoke)) for spoke in spokes)]
        if free:
            distance, box = (clear or free)[0]
            marks.append(box)
            edge = min(max(x, box[0]), box[2]), min(max(y, box[1]), box[3])
            # The box's width is a guess, so the text starts at the side that faces its point.
            align, across = "center", (box[0] + box[2]) / 2
            if abs(across - x) > (box[2] - box[0]) / 3:
                align, across = ("left", box[0] + 2) if across > x else ("right", box[2] - 2)
            start = (x, y) if distance > _DISTANCES[0] else edge
            keys = ("name", "align", "x", "y", "x1", "y1", "x2", "y2")
            rows.append(dict(zip(keys, (name, align, across, (box[1] + box[3]) / 2, *start, *edge), strict=True)))
    text = {"type": "text", "baseline": "middle", "align": {"expr": "datum.align"}}
    at = {"x": pixels("x"), "y": pixels("y"), "text": {"field": "name"}}
    leaders = {"x": pixels("x1"), "y": pixels("y1"), "x2": {"field": "x2"}, "y2": {"field": "y2"}}
    return [
        layer(rows, {"type": "rule", "color": MUTED, "strokeWidth": 0.6}, **leaders),
        layer(rows, text | {"stroke": "white", "strokeWidth": 3, "strokeJoin": "round", "opacity": 0.85}, **at),
        layer(rows, text | {"color": INK}, **at),
    ]


def pixels(field: str) -> Spec:
    return {"field": field, "type": "quantitative", "scale": None, "axis": None}


def _box(name: str, x: float, y: float, distance: float, angle: float) -> Box:
    wide = sum(character.isupper() or character in "mw" for character in name)
    half_width, half_height = FONT_SIZE * (0.27 * text_width(name) + 0.09 * wide) + 2, FONT_SIZE / 2 + 1
    across, down = math.cos(angle), math.sin(angle)
    x += distance * across + half_width * max(min(2.5 * across, 1), -1)
    y += distance * down + half_height * max(min(1.5 * down, 1), -1)
    return x - half_width, y - half_height, x + half_width, y + half_height


def _within(box: Box, size: Point) -> bool:
    return box[0] >= 0 and box[1] >= 0 and box[2] <= size[0] and box[3] <= size[1]


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
