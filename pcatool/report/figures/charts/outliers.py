"""The charts of rows that stand out: T² against Q, and the timeline."""

import numpy as np

from pcatool.compute.rows import Array
from pcatool.report.figures.charts.name_placement import in_pixels, name_layers, place_names
from pcatool.report.figures.charts.points import point_layers, points_note
from pcatool.report.figures.charts.scene import POINTS, Scene
from pcatool.report.figures.charts.style import (
    FAINT,
    VERMILION,
    Axes,
    Chart,
    Spec,
    axis_title,
    layer,
    layered,
    number,
    sentences,
    short,
    word,
    zero_lines,
)
from pcatool.report.names import plain
from pcatool.wording import counted, in_words

_NAMED_OUTLIERS = 6
_LIMIT = {"type": "rule", "color": VERMILION, "strokeDash": [5, 3]}


def _statistic_axis(scene: Scene, at: int, title: str) -> tuple[Spec, float, float]:
    """With its limit and its end. Square roots keep the bulk of the rows readable beside a far outlier."""
    field = scene.judged.kinds[at].field
    limit = getattr(scene.judged.limits, field)
    end = short(1.25 * max(scene.judged.statistics[:, at].max(), limit))
    axis = number(field, title, type="sqrt", domain=[0, end], nice=False)
    return axis | {"axis": {} if 1e-3 < end < 1e7 else {"format": "~e"}}, limit, end


def outliers(scene: Scene, _: Axes) -> Chart:
    judged = scene.judged
    x, x_limit, right = _statistic_axis(scene, 0, "Extremeness: distance along the components (T²)")
    y, y_limit, top = _statistic_axis(scene, 1, "Misfit: distance from the components (Q)")
    worst = judged.worst()[:_NAMED_OUTLIERS]
    places = in_pixels(np.sqrt(judged.statistics[worst, :2] / [right, top]), scene.area)
    text = {"type": "text", "color": VERMILION, "baseline": "bottom", "dy": -3}
    spec = layered(
        scene.area,
        *point_layers(scene, x, y),
        layer([{}], _LIMIT, x={"datum": x_limit}),
        layer([{}], _LIMIT, y={"datum": y_limit}),
        layer([{}], text, x={"datum": x_limit}, y={"value": 0}, text={"value": _limits_name(scene)}),
        *name_layers(place_names(scene.row_names(worst) if scene.has_names else [], places, scene.area)),
    )
    furthest = f"Furthest out: {in_words(scene.row_names(worst[:3], 36))}." if worst.size else ""
    reading = sentences(flagged_in_words(scene), furthest)
    inside = (judged.statistics[:, :2] <= [x_limit, y_limit]).all(axis=1) & (judged.excess > 1)
    hidden = f"Flagged inside the lines, for a reason that this chart does not show: {counted(inside.sum(), 'point')}."
    robust = f"The distances are from a fit without the most unusual {scene.model.noun}s." if judged.is_robust else ""
    note = sentences(points_note(scene, ellipses=False), hidden * bool(inside.any()), robust)
    return Chart(f"{scene.model.noun.title()}s that stand out", reading, spec, note)


def _limits_name(scene: Scene) -> str:
    return f"{100 * scene.judged.limits.confidence:g}% limits"


def flagged_in_words(scene: Scene) -> str:
    flagged = scene.judged.flagged
    return (
        f"{counted(flagged, scene.model.noun)} of {scene.rows.rows:,} {'stands' if flagged == 1 else 'stand'} out; "
        f"chance alone would flag about {1 - scene.judged.limits.confidence:.0%}."
    )


def timeline(scene: Scene, axes: Axes) -> Chart:
    """A panel for each component, then one for each statistic."""
    model, rows = scene.model, scene.rows
    name, moments = scene.clock or (model.noun.title(), rows.row_numbers)
    x: Spec = (
        {"field": "time", "type": "temporal", "scale": {"type": "utc"}} if scene.clock else number("n", zero=False)
    )
    x["scale"] |= {"nice": False, "padding": 6}
    dated = {"filter": f"isValid(datum.{x['field']})"}
    # A line would invent a course between sampled rows, or between rows of one moment.
    is_series = len(np.unique(moments)) == rows.rows
    line = {"type": "line", "color": FAINT, "strokeWidth": 0.8}
    sides = [(number(f"s{at}", axis_title(model, at), zero=False), zero_lines("y")) for at in axes]
    for at, statistic in enumerate(scene.judged.kinds):
        # With every component kept, Q is only rounding.
        if statistic.field != "q" or scene.judged.statistics[:, at].max() > 1e-20 * model.total_variance:
            axis, limit, _ = _statistic_axis(scene, at, statistic.name)
            axis["title"] = [statistic.plain, f"({statistic.symbol})"]
            sides.append((axis, [layer([{}], _LIMIT, y={"datum": limit})]))
    area = scene.area[0], scene.area[1] / len(sides) if scene.figure.size else 90
    panels: list[Spec] = []
    for y, rules in sides:
        y["axis"] = y.get("axis", {}) | {"tickCount": 3, "minExtent": 32}
        is_last = len(panels) == len(sides) - 1
        across = x | {"axis": {"title": word("clock") if is_last else None, "labels": is_last, "tickCount": 6}}
        course = [layer(POINTS, line, x=across, y=y) | {"transform": [dated]}] * is_series
        panels.append(layered(area, *course, *point_layers(scene, across, y, dated, shrink=0.45), *rules))
    undated = int(np.isnan(moments).sum())
    note = sentences(
        points_note(scene, ellipses=False),
        f"Red dashes are the {_limits_name(scene)}.",
        f"Left out for want of a date: {counted(undated, 'point')}." if undated > 0 else "",
    )
    reading = (
        f"Scores and outlier statistics {f'by {plain(name)}' if scene.clock else f'in the order of the {model.noun}s'}."
    )
    # Ticks name the year only on 1 January, and the day only at midnight.
    title = f"{plain(name)} ({_days_spanned(moments)})" if scene.clock else name
    return Chart("Timeline", reading, {"vconcat": panels, "spacing": 10}, note, {"clock": title})


def _days_spanned(times: Array) -> str:
    first, last = (np.datetime64(int(time), "ms").astype("M8[D]") for time in (np.nanmin(times), np.nanmax(times)))
    return str(first) if first == last else f"{first} to {last}"
