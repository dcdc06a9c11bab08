"""The charts of rows: scores, biplot, T² against Q, and label association."""

import numpy as np
import orjson

from pcatool.compute.model import Model
from pcatool.compute.monitoring.distances import Limits
from pcatool.compute.rows import Array
from pcatool.report.charts.features import SQUARE, arrow_layers
from pcatool.report.charts.placing import name_layers
from pcatool.report.charts.style import (
    BLUE,
    COLORS,
    FAINT,
    HEIGHT,
    INK,
    MUTED,
    SHAPES,
    VERMILION,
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
from pcatool.report.row_sample import MISSING, OTHER, Coloring, RowSample
from pcatool.wording import counted

POINTS = "points"  # The name under which the charts find their shared rows.
_NAMED_OUTLIERS = 6
_MOST_NAMED_POINTS = 32


def point_rows(sample: RowSample) -> list[Spec]:
    coloring = sample.coloring()
    group_number = {group: at for at, group in enumerate(coloring.groups)} if coloring else {}
    rows = []
    for at, scores in enumerate(sample.scores.tolist()):
        described = [f"{plain(label.name, 20)}: {plain(label.texts[at] or '', 32)}" for label in sample.labels[:4]]
        row: Spec = {"n": int(sample.row_numbers[at]), "t2": short(sample.t2[at]), "q": short(sample.q[at])}
        row |= {f"s{component}": short(score) for component, score in enumerate(scores)}
        row["tip"] = "\n".join([f"row {row['n']}", *(text.removeprefix(": ") for text in described)])
        if coloring:
            value = coloring.values[at]
            row["c"] = group_number[value] if isinstance(value, str) else value if value == value else None
        rows.append(row)
    return rows


def _points(sample: RowSample, x: Spec, y: Spec, *, fade: float = 1.0) -> Spec:
    count = len(sample.scores)
    size, opacity = (48, 0.85) if count <= 100 else (32, 0.75) if count <= 600 else (16, 0.65)
    mark = {"type": "point", "filled": True, "size": size, "opacity": opacity * fade, "color": BLUE, "invalid": "show"}
    encoding = {"x": x, "y": y, "tooltip": {"field": "tip"}} | _color_encoding(sample.coloring())
    return {"data": {"name": POINTS}, "mark": mark, "encoding": encoding}


def _color_encoding(coloring: Coloring | None) -> Spec:
    if coloring is None:
        return {}
    if not coloring.groups:
        legend = {"gradientLength": 140, "gradientThickness": 12}
        return {"color": number("c", plain(coloring.name), scheme="viridis", zero=False) | {"legend": legend}}
    names = orjson.dumps([plain(group) for group in coloring.groups]).decode()
    field = {
        "field": "c",
        "type": "nominal",
        "title": plain(coloring.name),
        "legend": {"labelExpr": f"{names}[datum.value]"},
    }
    domain = list(range(len(coloring.groups)))
    rest = {OTHER: MUTED, MISSING: FAINT}
    colors = [rest.get(group) or COLORS[at] for at, group in enumerate(coloring.groups)]
    shapes = [SHAPES[at % len(SHAPES)] for at in domain]
    return {
        "color": field | {"scale": {"domain": domain, "range": colors}},
        "shape": field | {"scale": {"domain": domain, "range": shapes}},
    }


def sample_note(sample: RowSample) -> str:
    shown = len(sample.scores)
    return f"A seeded random sample of {shown:,} of {sample.rows:,} rows." if shown < sample.rows else ""


def scores(model: Model, sample: RowSample, *, still: bool) -> Chart:
    """A `still` picture has no tooltips, so a few points get their names."""
    axes = [
        number(f"s{at}", axis_title(model, at), zero=False, padding=12, nice=False) for at in range(min(model.k, 2))
    ]
    x, y = axes if model.k > 1 else (number("n", "Row", zero=False), axes[0])
    names: list[Spec] = []
    if still and model.k > 1 and len(sample.scores) <= _MOST_NAMED_POINTS and (texts := sample.distinct_label()):
        plane = sample.scores[:, :2]
        margin = 0.12 * np.where(np.ptp(plane, axis=0) > 0, np.ptp(plane, axis=0), 1.0)
        low, high = plane.min(axis=0) - margin, plane.max(axis=0) + margin
        for at, axis in enumerate(axes):
            axis["scale"] = {"domain": [float(low[at]), float(high[at])], "nice": False}
        places = [(WIDTH * across, HEIGHT * (1 - up)) for across, up in ((plane - low) / (high - low)).tolist()]
        names = name_layers([plain(text, 20) for text in texts], places, (WIDTH, HEIGHT))
    reading = f"Each point is a row. This view shows {model.ratios[:2].sum():.1%} of the variance."
    coloring = sample.coloring()
    for found in sample.associations:
        if coloring and found.label == coloring.name:
            shares = in_words(
                [f"{share:.0%} of {name}" for share, name in zip(found.strength[:2], model.basis.names, strict=False)]
            )
            reading += f" The colour, {plain(found.label)}, accounts for {shares}."
    return Chart("Scores", reading, layered(_points(sample, x, y), *zero_lines()[model.k == 1 :], *names))


def biplot(model: Model, sample: RowSample) -> Chart:
    """Scores of unit variance with scaled loadings, on equal axes, so that angles can be read."""
    deviations = model.basis.deviations[:2]
    reach = short(1.08 * np.abs(sample.scores[:, :2] / deviations).max()) or 1.0
    x, y = (
        number(f"u{at}", f"{axis_title(model, at)}, standardised", domain=[-reach, reach], nice=False)
        for at in range(2)
    )
    points = _points(sample, x, y, fade=0.6)
    points["transform"] = [{"calculate": f"datum.s{at} / {float(deviations[at])}", "as": f"u{at}"} for at in range(2)]
    tips = model.basis.pattern[:, :2]
    lengths = np.linalg.norm(tips, axis=1)
    reading = (
        "Rows that lie far along an arrow have high values of that feature. "
        f"The longest belongs to {plain(model.features[int(lengths.argmax())])}."
    )
    arrows = arrow_layers(model, tips, lengths.max() / 0.72, INK)
    return Chart("Biplot", reading, layered(points, *zero_lines(), *arrows, width=SQUARE, height=SQUARE))


def outliers(sample: RowSample, limits: Limits) -> Chart:
    excess: Array = np.maximum(sample.t2 / limits.t2, sample.q / limits.q)
    worst = np.argsort(-excess)[: min(np.count_nonzero(excess > 1), _NAMED_OUTLIERS)]
    all_names = sample.distinct_label() or [f"row {number}" for number in sample.row_numbers]
    names = [plain(all_names[at], 20) for at in worst]
    # Square-root axes keep the bulk of the rows readable beside a far outlier.
    right, top = (
        short(1.25 * max(values.max(), limit)) for values, limit in ((sample.t2, limits.t2), (sample.q, limits.q))
    )
    x = number("t2", "T² (distance within the components)", type="sqrt", domain=[0, right], nice=False)
    y = number("q", "Q (distance from the components)", type="sqrt", domain=[0, top], nice=False)
    y["axis"] = {} if 1e-3 < top < 1e7 else {"format": "~e"}
    places = [(WIDTH * (sample.t2[at] / right) ** 0.5, HEIGHT * (1 - (sample.q[at] / top) ** 0.5)) for at in worst]
    rule = {"type": "rule", "color": VERMILION, "strokeDash": [5, 3]}
    note = {"type": "text", "color": VERMILION, "baseline": "bottom", "dy": -3}
    spec = layered(
        _points(sample, x, y),
        layer([{}], rule, x={"datum": limits.t2}),
        layer([{}], rule, y={"datum": limits.q}),
        layer(
            [{}], note, x={"datum": limits.t2}, y={"value": 0}, text={"value": f"{100 * limits.confidence:g}% limits"}
        ),
        *name_layers(names, [(float(x), float(y)) for x, y in places], (WIDTH, HEIGHT)),
    )
    kind = "calibrated" if limits.kind == "calibrated" else "theoretical"
    flagged = int(np.count_nonzero(excess > 1))
    reading = (
        f"{counted(flagged, 'row')} of {len(excess):,} lie{'s' * (flagged == 1)} beyond the {kind} limits; "
        f"chance alone would put about {1 - limits.confidence:.0%} there."
    )
    if names:
        reading += f" Furthest out: {in_words(names[:3])}."
    return Chart("Rows that stand out", reading, spec)


def association(model: Model, sample: RowSample) -> Chart:
    found = sorted(sample.associations, key=lambda one: -one.strength.max())[:12]
    names = model.basis.names[:8]
    rows = [
        {"label": f"{plain(one.label)}{' ' * at}", "component": name, "share": short(share)}
        for at, one in enumerate(found)
        for name, share in zip(names, one.strength, strict=False)
    ]
    axis = {"ticks": False, "domain": False, "labelAngle": 0, "labelPadding": 6, "labelExpr": "trim(datum.value)"}
    x = {"field": "component", "title": None, "sort": None, "axis": axis | {"orient": "top"}}
    y = {"field": "label", "title": None, "sort": None, "axis": axis}
    fill = number("share", "η² or r²", domain=[0, 1], range=["#f3f7fa", BLUE], interpolate="rgb") | {"legend": None}
    ink = {"condition": {"test": "datum.share > 0.6", "value": "white"}, "value": INK}
    spec = layered(
        layer(rows, {"type": "rect", "stroke": "white", "strokeWidth": 2}, x=x, y=y, fill=fill),
        layer(
            rows,
            {"type": "text"},
            x=x,
            y=y,
            text={"field": "share", "type": "quantitative", "format": ".0%"},
            color=ink,
        ),
        width=min(80 * len(names), WIDTH),
        height=32 * len(found),
    )
    best = found[0]
    reading = (
        "Each cell is the share of a component's variance that a label accounts for: "
        "η² for groups, r² for numbers. "
        f"The strongest link is {plain(best.label)} with {model.basis.names[int(best.strength.argmax())]} "
        f"({best.strength.max():.0%})."
    )
    return Chart("Labels and components", reading, spec)
