"""The scree, and the advice on k."""

import numpy as np

from pcatool.compute.model import Model
from pcatool.report.figures.charts.scene import Scene
from pcatool.report.figures.charts.style import (
    BLUE,
    FAINT,
    INK,
    ORANGE,
    VERMILION,
    Axes,
    Chart,
    Spec,
    layer,
    layered,
    number,
    sentences,
    short,
)
from pcatool.report.meaning import advice_on_k


def scree(scene: Scene, _: Axes) -> Chart:
    model = scene.model
    signal, rotation = model.signal, model.basis.rotation
    values = model.spectrum[: min(max(model.k + 3, min((signal or 0) + 3, 40), 10), 100)]
    shares = values / model.total_variance
    kept = "kept, unrotated" if rotation else "kept"
    kinds = {kept: BLUE, "not kept": FAINT, f"after {rotation}": ORANGE, "cumulative": INK}
    bars: list[Spec] = [
        {"n": at + 1, "share": short(share), "total": short(total), "kind": kept if at < model.k else "not kept"}
        | {"side": 0, "tip": f"PC{at + 1}: variance {value:.4g}, {share:.1%}; {total:.1%} so far"}
        for at, (value, share, total) in enumerate(zip(values, shares, np.cumsum(shares), strict=True))
    ]
    rotated = [
        {"n": at + 1, "share": short(share), "kind": f"after {rotation}", "side": 1, "tip": f"{name}: {share:.1%}"}
        for at, (name, share) in enumerate(zip(model.basis.names[: len(bars)], model.ratios, strict=False))
        if rotation
    ]
    used = {row["kind"] for row in bars + rotated} | {"cumulative"}
    scale = {
        "domain": [kind for kind in kinds if kind in used],
        "range": [kinds[kind] for kind in kinds if kind in used],
    }
    step = next(step for step, most in ((1, 20), (5, 60), (10, 100)) if len(bars) <= most)
    ticks = [n for n in range(1, len(bars) + 1) if n == 1 or n % step == 0]
    x = {"field": "n", "type": "ordinal", "title": "Component", "axis": {"labelAngle": 0, "values": ticks}}
    y = number("share", "Share of variance", domain=[0, 1])
    y["axis"] = {"format": ".0%", "grid": True, "gridColor": "#eee"}
    color = {"field": "kind", "scale": scale, "title": None}
    beside = {"xOffset": {"field": "side"}} if rotation else {}
    line = {"type": "line", "strokeWidth": 1.5, "point": {"size": 24} if len(bars) <= 30 else False}
    layers = [
        layer(bars + rotated, {"type": "bar"}, x=x, y=y, color=color, tooltip={"field": "tip"}, **beside),
        layer(bars, line, x=x, y=y | {"field": "total"}, color={"datum": "cumulative"}),
    ]
    if model.noise:
        level = {"datum": short(model.noise.level / model.total_variance)}
        rule = {"type": "rule", "color": VERMILION, "strokeDash": [5, 3]}
        text = {"type": "text", "align": "right", "dy": -3, "color": VERMILION, "baseline": "bottom"}
        layers += [
            layer([{}], rule, y=level),
            layer([{}], text, x={"value": scene.area[0]}, y=level, text={"value": f"noise level ({signal} above it)"}),
        ]
    note = f"The first {len(bars)} of {model.k:,} kept components." if model.k > len(bars) else ""
    reading = sentences(kept_share(model), advice_on_k(model))
    return Chart("Variance by component", reading, layered(scene.area, *layers), note)


def kept_share(model: Model) -> str:
    kept = "The kept component holds" if model.k == 1 else f"The {model.k:,} kept components hold"
    return f"{kept} {model.basis.variances.sum() / model.total_variance:.1%} of the variance."
