"""The charts of scores: alone, with the features' arrows, and in pairs."""

from itertools import combinations

import numpy as np

from pcatool.report.figures.charts.arrows import arrows_for
from pcatool.report.figures.charts.name_placement import in_pixels, name_layers, place_names
from pcatool.report.figures.charts.points import ellipse_layers, extent, point_layers, points_note, rows_to_name
from pcatool.report.figures.charts.scene import Scene
from pcatool.report.figures.charts.style import (
    INK,
    Axes,
    Chart,
    Spec,
    axis_title,
    layered,
    number,
    sentences,
    short,
    zero_lines,
)
from pcatool.report.names import plain
from pcatool.report.row_sample import SampledLabel
from pcatool.wording import in_words


def _score_axis(scene: Scene, component: int) -> Spec:
    return number(f"s{component}", axis_title(scene.model, component), zero=False, padding=12, nice=False)


def scores(scene: Scene, axes: Axes) -> Chart:
    """One component is drawn against the row number."""
    model, rows, is_plane = scene.model, scene.rows, len(axes) == 2
    x, y = _score_axis(scene, axes[0]), _score_axis(scene, axes[-1])
    plane, ends = rows.scores[:, axes], extent(scene, axes)
    if not is_plane:
        x = number("n", model.noun.title(), zero=False, padding=8, nice=False)
        plane = np.column_stack([rows.row_numbers, plane])
        ends = np.column_stack([rows.row_numbers[[0, -1]], ends])
    chosen, names = rows_to_name(scene, plane, unasked=True), []
    if chosen.size:
        margin = 0.12 * np.where(ends[1] > ends[0], ends[1] - ends[0], 1.0)
        low, high = ends[0] - margin, ends[1] + margin
        for at, axis in enumerate((x, y)):
            axis["scale"] = {"domain": [float(low[at]), float(high[at])], "nice": False}
        places = in_pixels((plane[chosen] - low) / (high - low), scene.area)
        names = place_names(scene.row_names(chosen), places, scene.area)
    layers = [*point_layers(scene, x, y), *(ellipse_layers(scene, axes, x, y) if is_plane else [])]
    share = scene.shown_by(axes) @ scene.features.variance / model.total_variance
    link = scene.correlation_between(axes)[0, -1]
    reading = sentences(
        f"Each point is a {model.noun}. This view shows {share:.1%} of the variance.",
        f"The two components are correlated (r = {link:.2f})." if is_plane and abs(link) > 0.005 else "",
        color_reading(scene, rows.color_label(), axes) if scene.is_still else "",
    )
    spec = layered(scene.area, *layers, *zero_lines("xy" if is_plane else "y"), *name_layers(names))
    return Chart("Scores", reading, spec, points_note(scene, len(names) if chosen.size else None))


def color_reading(scene: Scene, label: SampledLabel | None, axes: Axes) -> str:
    for found in scene.rows.links:
        if label and found.label == label.name:
            shares = in_words([f"{found.strength[at]:.0%} of {scene.model.basis.names[at]}" for at in axes])
            return f"The colour, {plain(found.label)}, accounts for {shares}."
    return ""


def biplot(scene: Scene, axes: Axes) -> Chart:
    """Scores of unit variance with scaled loadings, on equal axes, so that angles can be read."""
    model, side = scene.model, round(min(scene.area))
    deviations = model.basis.deviations[list(axes)]
    reach = short(1.08 * np.abs(extent(scene, axes) / deviations).max()) or 1.0
    x, y = (
        number(f"u{at}", f"{axis_title(model, at)}, standardised", domain=[-reach, reach], nice=False) for at in axes
    )
    steps = [
        {"calculate": f"datum.s{at} / {by}", "as": f"u{at}"} for at, by in zip(axes, deviations.tolist(), strict=True)
    ]
    plane = scene.rows.scores[:, axes] / deviations
    chosen = rows_to_name(scene, plane, unasked=False)
    places = side / 2 * (1 + plane[chosen] * [1, -1] / reach)
    tips = scene.features.pattern[:, axes]
    lengths = np.linalg.norm(tips, axis=1)
    # Where the features' arrows are correlations too, and not all short, those of labels are on their scale.
    longest = float(lengths.max())
    if scene.figure.arrows and model.standard.scale_by == "sd":
        longest = max(longest, 0.8)
    size = 0.72 / longest
    label_size = size if model.standard.scale_by == "sd" else 0.8
    arrows = arrows_for(scene, axes, size * tips, label_size, INK, scene.row_names(chosen), places.tolist())
    reading = (
        f"{model.noun.title()}s that lie far along an arrow tend to have high values of that feature. "
        f"The longest belongs to {plain(scene.features.names[int(lengths.argmax())], 60)}."
    )
    # On the page, an ellipse may be asked for after the reach is fixed.
    ellipses = [one | {"mark": one["mark"] | {"clip": True}} for one in ellipse_layers(scene, axes, x, y, *steps)]
    points = point_layers(scene, x, y, *steps, fade=0.6)
    spec = layered((side, side), *points, *ellipses, *zero_lines(), *arrows.layers, *arrows.name_layers)
    note = sentences(points_note(scene, arrows.others_named if chosen.size else None), arrows.note)
    return Chart("Biplot", reading, spec, note)


def pairs(scene: Scene, axes: Axes) -> Chart:
    """A triangle of panels, with one scale for each component."""
    count = len(axes) - 1
    names = [scene.model.basis.names[at] for at in axes]
    grow = 1 if scene.figure.size or not scene.is_still else max(count / 2.5, 1)
    area = grow * scene.area[0] / count, grow * scene.area[1] / count
    grid: list[list[Spec]] = [[] for _ in range(count)]
    for column, row in combinations(range(len(axes)), 2):
        plane = axes[column], axes[row]
        x, y = (_score_axis(scene, at) for at in plane)
        for axis, ends, is_outer in zip((x, y), extent(scene, plane).T, (row == count, column == 0), strict=True):
            axis["scale"] |= {"domain": ends.tolist(), "padding": 6}
            axis["axis"] = {"tickCount": 3} | ({} if is_outer else {"labels": False, "title": None})
        ellipses = ellipse_layers(scene, plane, x, y) if scene.is_still else []
        grid[row - 1].append(layered(area, *point_layers(scene, x, y, shrink=0.45), *ellipses, *zero_lines()))
    spec = {"vconcat": [{"hconcat": row, "spacing": 12, "bounds": "flush"} for row in grid], "spacing": 12}
    which = f"{len(axes)} of {scene.model.k:,} components." if len(axes) < scene.model.k else ""
    return Chart("Pairs", f"Every pair of {in_words(names)}.", spec, sentences(points_note(scene), which))
