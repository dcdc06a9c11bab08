"""The charts that a model alone can give: scree, correlation circle and loadings."""

import math

import numpy as np
import orjson

from pcatool.compute.choosing import advice_for
from pcatool.compute.interpret import loadings_of
from pcatool.compute.model import Model
from pcatool.compute.rows import Array
from pcatool.report.charts.placing import name_layers, pixels
from pcatool.report.charts.style import (
    BLUE,
    COLORS,
    FAINT,
    HEIGHT,
    INK,
    MUTED,
    ORANGE,
    WIDTH,
    Chart,
    Spec,
    axis_title,
    in_words,
    layer,
    layered,
    number,
    plain,
    short,
    zero_lines,
)

SQUARE = 400
_MOST_ARROWS = 12
_MOST_DOTS = 1500
_MOST_BARS = 20


def scree(model: Model) -> Chart:
    advice = advice_for(model)
    signal = advice.get("noise edge")
    count = min(max(model.k + 3, min((signal or 0) + 3, 40), 10), 100)
    shares = np.append(model.basis.explained, model.spectrum[model.k :])[:count] / model.total_variance
    rows = [
        {"n": at + 1, "share": short(share), "total": short(total), "kind": "kept" if at < model.k else "not kept"}
        for at, (share, total) in enumerate(zip(shares, np.cumsum(shares), strict=True))
    ]
    ticks = [n for n in range(1, len(rows) + 1) if len(rows) <= 20 or n == 1 or n % (5 if len(rows) <= 60 else 10) == 0]
    x = {"field": "n", "type": "ordinal", "title": "Component", "axis": {"labelAngle": 0, "values": ticks}}
    y = number("share", "Share of variance", domain=[0, 1]) | {
        "axis": {"format": ".0%", "grid": True, "gridColor": "#eee"}
    }
    kinds = {"kept": BLUE, "not kept": FAINT, "cumulative": INK}
    if len(rows) <= model.k:
        del kinds["not kept"]
    scale = {"domain": list(kinds), "range": list(kinds.values())}
    tip = [{"field": field, "type": "quantitative", "format": ".1%"} for field in ("share", "total")]
    dots = {"size": 24} if len(rows) <= 30 else False
    layers = [
        layer(rows, {"type": "bar"}, x=x, y=y, color={"field": "kind", "scale": scale, "title": None}, tooltip=tip),
        layer(
            rows,
            {"type": "line", "strokeWidth": 1.5, "point": dots},
            x=x,
            y=y | {"field": "total"},
            color={"datum": "cumulative"},
        ),
    ]
    # Rotation shares the variance out anew, so among rotated bars the edge would mean nothing.
    if signal and signal < len(rows) and (not model.basis.rotation or signal >= model.k):
        edge = {"value": WIDTH * signal / len(rows)}
        side = 1 if signal < 0.7 * len(rows) else -1
        note = {
            "type": "text",
            "align": "left" if side > 0 else "right",
            "dx": 5 * side,
            "color": MUTED,
            "baseline": "bottom",
        }
        layers += [
            layer(
                [{}],
                {"type": "rule", "color": MUTED, "strokeDash": [4, 3]},
                x=edge,
                y={"value": -14},
                y2={"value": HEIGHT},
            ),
            layer([{}], note, x=edge, y={"value": -4}, text={"value": f"{signal} above noise"}),
        ]
    return Chart("Variance by component", _scree_reading(model, advice), layered(*layers))


def _scree_reading(model: Model, advice: dict[str, int]) -> str:
    kept = "The kept component holds" if model.k == 1 else f"The {model.k:,} kept components hold"
    reading = f"{kept} {model.ratios.sum():.1%} of the variance."
    if not advice:
        return reading
    (_, signal), *others = advice.items()
    verdict = f"Above noise, and so the advised k: {signal}." if signal else "None rises above noise."
    return f"{reading} {verdict} Other rules give: {', '.join(f'{rule} {k}' for rule, k in others)}."


def arrow_layers(model: Model, tips: Array, reach: float, color: str) -> list[Spec]:
    """Named arrows for the strongest features, on a square that runs from -reach to reach."""
    chosen = _distinct_arrows(tips)
    middle = SQUARE / 2
    points = [(middle * (1 + x / reach), middle * (1 - y / reach)) for x, y in tips[chosen].tolist()]
    rows = [{"x": x, "y": y, "angle": math.degrees(math.atan2(x - middle, middle - y)) % 360} for x, y in points]
    at = {"x": pixels("x"), "y": pixels("y")}
    head = {
        "type": "point",
        "shape": "M0,-0.6L0.55,1.1L-0.55,1.1Z",
        "filled": True,
        "color": color,
        "opacity": 1,
        "size": 90,
    }
    return [
        layer(
            rows, {"type": "rule", "color": color, "strokeWidth": 1.2}, **at, x2={"value": middle}, y2={"value": middle}
        ),
        layer(rows, head, **at, angle={"field": "angle", "type": "quantitative", "scale": None}),
        *name_layers([plain(model.features[at], 24) for at in chosen], points, (SQUARE, SQUARE), (middle, middle)),
    ]


def _distinct_arrows(tips: Array) -> list[int]:
    """All of a few features; of many, the longest that do not lie on top of each other."""
    lengths = np.linalg.norm(tips, axis=1)
    candidates = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    if len(candidates) <= _MOST_ARROWS + 3:
        return [int(at) for at in candidates]
    chosen: list[int] = []
    candidates = candidates[lengths[candidates] > 0.3 * lengths.max()]
    while candidates.size and len(chosen) < _MOST_ARROWS:
        chosen.append(int(candidates[0]))
        candidates = candidates[np.linalg.norm(tips[candidates] - tips[chosen[-1]], axis=1) > 0.17 * lengths.max()]
    return chosen


def circle(model: Model) -> Chart:
    tips, reach = loadings_of(model, "correlation")[:, :2], 1.3
    shown = np.square(tips).sum(axis=1)
    ticks = {"axis": {"values": [-1, -0.5, 0, 0.5, 1]}}
    x, y = (
        number(field, f"Correlation with {axis_title(model, at)}", domain=[-reach, reach], nice=False) | ticks
        for at, field in enumerate("ab")
    )
    ring = [
        {"a": short(math.cos(step * math.pi / 60)), "b": short(math.sin(step * math.pi / 60)), "n": step}
        for step in range(121)
    ]
    dots = [
        {"a": short(tips[at, 0]), "b": short(tips[at, 1]), "tip": plain(model.features[at], 60)}
        for at in np.argsort(-shown, kind="stable")[:_MOST_DOTS]
    ]
    many = len(tips) > _MOST_ARROWS + 3
    spec = layered(
        layer(ring, {"type": "line", "color": MUTED, "strokeWidth": 1}, x=x, y=y, order={"field": "n"}),
        *zero_lines(),
        layer(
            dots,
            {"type": "circle", "color": BLUE, "opacity": 0.3 if many else 0.01, "size": 22},
            x=x,
            y=y,
            tooltip={"field": "tip"},
        ),
        *arrow_layers(model, tips, reach, BLUE),
        width=SQUARE,
        height=SQUARE,
    )
    reading = (
        f"This view holds over half the variance of {np.count_nonzero(shown >= 0.5):,} of the {len(tips):,} "
        f"features; {plain(model.features[int(shown.argmax())])} is shown best ({shown.max():.0%}). "
        "Long arrows that point the same way mark features that rise together."
    )
    if many:
        which = "Each dot is a feature" if len(dots) == len(tips) else f"Dots are the {len(dots):,} strongest"
        reading += f" {which}; a few are named."
    return Chart("Correlation circle", reading, spec)


def loadings(model: Model) -> Chart:
    weights = loadings_of(model)[:, :4]
    titles = [axis_title(model, at) for at in range(weights.shape[1])]
    sentences = []
    for name, column in zip(model.basis.names[:2], weights.T, strict=False):
        top = [at for at in np.argsort(-np.abs(column))[:4] if abs(column[at]) > 0.5 * np.abs(column).max()]
        sides = [
            f"{verb} with {in_words(names)}"
            for verb, sign in (("rises", 1), ("falls", -1))
            if (names := [plain(model.features[at]) for at in top if sign * column[at] > 0])
        ]
        sentences.append(f"{name} {', and '.join(sides)}.")
    # Neighbouring columns of a spectrum have almost the same weight, and read best as a curve.
    if (
        len(weights) > 40
        and np.square(np.diff(weights[:, 0])).sum() < 0.05 * np.square(weights[:, 0] - weights[:, 0].mean()).sum()
    ):
        return Chart("Loadings", " ".join(sentences), _curves(model, weights, titles))
    if len(weights) > _MOST_BARS:
        sentences.append(f"The chart has the {_MOST_BARS} strongest of {len(weights):,} features.")
    return Chart("Loadings", " ".join(sentences), _bars(model, weights, titles))


def _named_positions(names: list[str], positions: list[int]) -> Spec:
    """An axis of positions that shows names, which need not be distinct once shortened."""
    return {"values": positions, "labelExpr": f"{orjson.dumps(names).decode()}[indexof({positions}, datum.value)]"}


def _curves(model: Model, weights: Array, titles: list[str]) -> Spec:
    step = len(weights) // 1000 + 1
    rows = [
        {"n": at, "weight": short(weight), "component": title}
        for at in range(0, len(weights), step)
        for title, weight in zip(titles, weights[at], strict=True)
    ]
    ticks = np.linspace(0, len(weights) - 1, 6).astype(int).tolist()
    axis = _named_positions([plain(model.features[at], 11) for at in ticks], ticks)
    x = number("n", "Feature", nice=False, domain=[0, len(weights) - 1]) | {"axis": axis}
    color = {"field": "component", "title": None, "scale": {"domain": titles, "range": COLORS}}
    line = layer(rows, {"type": "line", "strokeWidth": 1.6}, x=x, y=number("weight", "Loading"), color=color)
    return layered(line, zero_lines()[1])


def _bars(model: Model, weights: Array, titles: list[str]) -> Spec:
    strongest = np.argsort(-np.abs(weights).max(axis=1), kind="stable")[:_MOST_BARS]
    strongest = strongest[np.argsort(-weights[strongest, 0], kind="stable")]
    axis = _named_positions([plain(model.features[at], 24) for at in strongest], list(range(len(strongest))))
    reach = short(1.05 * np.abs(weights).max())
    tick = float(f"{0.65 * reach:.1g}")
    color = {"condition": {"test": "datum.weight < 0", "value": ORANGE}, "value": BLUE}
    panels = []
    for component, title in enumerate(titles):
        rows = [{"n": place, "weight": short(weights[at, component])} for place, at in enumerate(strongest)]
        names = axis | {"ticks": False, "domain": False, "labelPadding": 6, "labelOverlap": False}
        y: Spec = {"field": "n", "type": "ordinal", "title": None, "axis": None if component else names}
        y["scale"] = {"paddingInner": 0.3, "paddingOuter": 0.2}
        x = number("weight", title, domain=[-reach, reach], nice=False) | {
            "axis": {"values": [-tick, 0, tick], "format": "~g"}
        }
        bars = layer(rows, {"type": "bar", "tooltip": {"content": "encoding"}}, x=x, y=y, color=color)
        height = min(34 * len(strongest), HEIGHT + 20)
        panels.append(layered(bars, zero_lines()[0], width=min(400 // len(titles), 260), height=height))
    return {"hconcat": panels, "spacing": 16}
