"""What all charts share. Users' text goes only into data values and titles, never into expressions."""

from typing import Any, NamedTuple

from pcatool.compute.model import Model
from pcatool.wording import printable, shortened

Spec = dict[str, Any]
WIDTH, HEIGHT = 440, 340
INK, MUTED, FAINT = "#222222", "#6b6b6b", "#c4c4c4"
BLUE, ORANGE, VERMILION = "#0072B2", "#E69F00", "#D55E00"
# Okabe and Ito's colours, then three of Paul Tol's; shapes back them up.
COLORS = [BLUE, ORANGE, "#009E73", "#CC79A7", "#56B4E9", VERMILION, "#332288", "#999933", "#882255", "#000000"]
SHAPES = ["circle", "triangle-up", "square", "diamond", "triangle-down", "cross"]
FONT_SIZE = 11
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
        "labelSeparation": 6,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    },
    "axisQuantitative": {"tickCount": 6},
    "legend": {"labelFontSize": FONT_SIZE, "titleFontSize": 12, "symbolOpacity": 1, "symbolSize": 70},
    "header": {"labelFontSize": 12},
    "text": {"fontSize": FONT_SIZE, "color": INK},
}


class Chart(NamedTuple):
    title: str
    reading: str  # A sentence on what the numbers say.
    spec: Spec


def plain(text: str, width: int = 28) -> str:
    return shortened(printable(text), width).translate({0xFFFE: None, 0xFFFF: None})


def axis_title(model: Model, component: int) -> str:
    return f"{model.basis.names[component]} ({model.ratios[component]:.1%})"


def number(field: str, title: str | None = None, **scale: object) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "scale": scale}


def layer(rows: list[Spec], mark: Spec, **encoding: object) -> Spec:
    return {"data": {"values": rows}, "mark": mark, "encoding": encoding}


def layered(*layers: Spec, width: int = WIDTH, height: int = HEIGHT) -> Spec:
    return {"width": width, "height": height, "layer": list(layers)}


def zero_lines() -> list[Spec]:
    rule = {"type": "rule", "color": FAINT, "strokeDash": [3, 3], "clip": True}
    return [layer([{}], rule, **{axis: {"datum": 0, "type": "quantitative"}}) for axis in "xy"]


def short(value: float) -> float:
    """Enough digits to draw with."""
    return float(f"{value:.5g}")


def in_words(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
