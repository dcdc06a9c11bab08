"""What all charts share.

Vega compiles titles, labels and scale domains into code or keys, where `if` or `constructor` breaks it. So users' text
goes only into the values of data rows and into `Chart.words`, which a specification refers to with `word`.
"""

from typing import Any, NamedTuple

import orjson

from pcatool.compute.model import Model

Spec = dict[str, Any]
Axes = tuple[int, ...]  # Components, counted from 0.
AREA = 440, 360  # Of a plot, inside its axes.
INK, MUTED, FAINT = "#222222", "#6b6b6b", "#c4c4c4"
BLUE, ORANGE, VERMILION = "#0072B2", "#E69F00", "#D55E00"
# Okabe and Ito's colours come first. Shapes back them all up.
COLORS = [BLUE, ORANGE, "#009E73", "#CC79A7", "#56B4E9", VERMILION, "#332288", "#999933", "#882255", "#000000"]
COLORS += ["#7ED321", "#9B30FF", "#8B5A2B", "#FF1493", "#00D5C8", "#E8D500", "#14532D", "#D0021B", "#B9A7FF", "#FFA98F"]
SHAPES = ["circle", "triangle-up", "square", "diamond", "triangle-down", "cross", "triangle-right", "triangle-left"]
FONT_SIZE = 11
NAMES_AXIS: Spec = {"ticks": False, "domain": False, "labelPadding": 6}
CONFIG: Spec = {
    "aria": False,
    "font": "Liberation Sans, Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "title": {"anchor": "start", "fontSize": 14, "color": INK, "subtitleColor": MUTED, "offset": 10},
    "axis": {
        "grid": False,
        "domainColor": MUTED,
        "tickColor": MUTED,
        "labelColor": INK,
        "labelFontSize": FONT_SIZE,
        "labelOverlap": True,
        "labelLimit": 0,
        "labelSeparation": 6,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    },
    "axisQuantitative": {"tickCount": 6},
    "legend": {"labelFontSize": FONT_SIZE, "titleFontSize": 12, "symbolOpacity": 1, "symbolSize": 70, "labelLimit": 0},
    "text": {"fontSize": FONT_SIZE, "color": INK},
}


class Chart(NamedTuple):
    title: str
    reading: str  # A sentence on what the numbers say.
    spec: Spec
    note: str = ""  # What is left out. It stays with the chart wherever that goes.
    words: Spec = {}  # noqa: RUF012


def word(key: str) -> Spec:
    return {"signal": f"words.{key}"}


def named_positions(key: str) -> Spec:
    """For an axis or legend of positions in the list `words[key]`."""
    return {"labelExpr": f"words.{key}[datum.value]"}


def as_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def axis_title(model: Model, component: int) -> str:
    return f"{model.basis.names[component]} ({model.ratios[component]:.1%})"


def number(field: str, title: str | None = None, **scale: object) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "scale": scale}


def layer(rows: list[Spec] | str, mark: Spec, **encoding: object) -> Spec:
    """`rows` may name one of the scene's datasets."""
    return {"data": {"name" if isinstance(rows, str) else "values": rows}, "mark": mark, "encoding": encoding}


def layered(area: tuple[float, float], *layers: Spec) -> Spec:
    return {"width": round(area[0]), "height": round(area[1]), "layer": list(layers)}


def zero_lines(axes: str = "xy") -> list[Spec]:
    rule = {"type": "rule", "color": FAINT, "strokeDash": [3, 3], "clip": True}
    return [layer([{}], rule, **{axis: {"datum": 0, "type": "quantitative"}}) for axis in axes]


def short(value: float) -> float:
    """Enough digits to draw with."""
    return float(f"{value:.5g}")


def sentences(*texts: str) -> str:
    return " ".join(filter(None, texts))
