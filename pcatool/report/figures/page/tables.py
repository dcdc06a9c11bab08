"""The page's tables. A column is a heading and a style: text, prose, date, count, number, fixed or share."""

from typing import Any

import numpy as np

from pcatool.compute.rows import Array
from pcatool.report.figures.charts.outliers import flagged_in_words
from pcatool.report.figures.charts.scene import FEATURES, POINTS, Scene
from pcatool.report.figures.charts.style import Spec, sentences, short
from pcatool.report.names import plain
from pcatool.wording import in_words

_MOST_VARIANCES = 200


def tables_of(scene: Scene) -> list[Spec]:
    return [_loadings(scene), _variance(scene), *([_flagged(scene), _scores(scene)] if scene.sample else [])]


def _loadings(scene: Scene) -> Spec:
    basis = scene.model.basis
    features = scene.datasets[FEATURES]
    count = len(scene.loadings)
    kind = "Each component has length 1." if basis.usual_loadings == "weights" else "The rotated pattern."
    style = "fixed" if 0.05 < np.abs(scene.loadings).max() < 100 else "number"
    features = sorted(features, key=lambda row: -abs(row[f"w{scene.plane[0]}"]))
    is_partial = len(features) < count
    return {
        "name": "loadings",
        "title": "Table of loadings",
        "note": sentences(
            f"Sorted by size on {basis.names[scene.plane[0]]}.",
            kind,
            f"{len(features):,} of {count:,} features: the strongest of each component." if is_partial else "",
        ),
        "columns": [("Feature", "text"), *((basis.names[at], style) for at in scene.components)],
        "rows": [[row["name"], *(row[f"w{at}"] for at in scene.components)] for row in features],
        "pins": [{"feature": row["at"]} for row in features],
    }


def _variance(scene: Scene) -> Spec:
    model, rotation = scene.model, scene.model.basis.rotation
    values = model.spectrum[:_MOST_VARIANCES]
    shares = values / model.total_variance
    rows: list[list[object]] = [
        [f"PC{at + 1}", *map(short, numbers)]
        for at, numbers in enumerate(zip(values, shares, np.cumsum(shares), strict=True))
    ]
    columns = [("Component", "text"), ("Variance", "number"), ("Share", "share"), ("Cumulative", "share")]
    if rotation:
        columns += [(f"After {rotation}", "text"), ("Rotated share", "share")]
        for at, row in enumerate(rows):
            row += [model.basis.names[at], short(model.ratios[at])] if at < model.k else [None, None]
    note = sentences(
        f"Kept: {model.k:,}.", f"The first {len(rows)} are listed." if len(rows) < len(model.spectrum) else ""
    )
    return {"name": "variance", "title": "Table of variance", "note": note, "columns": columns, "rows": rows}


def _row_columns(scene: Scene, positions: Array) -> dict[tuple[str, str], list[Any]]:
    """Those that tell which row a line is."""
    rows = scene.rows
    columns: dict[tuple[str, str], list[Any]] = {(rows.noun.title(), "count"): rows.row_numbers[positions].tolist()}
    dates = rows.label(scene.clock[0]) if scene.clock else None
    if scene.name_label and scene.name_label is not dates:
        columns["Name", "text"] = scene.row_names(positions, 60)
    if dates:
        columns["Date", "date"] = [plain(dates.texts[at] or "", 40) for at in positions]
    return columns


def _of_rows(columns: dict[tuple[str, str], list[Any]], positions: Array) -> Spec:
    pins = [{"row": at} for at in positions.tolist()]
    return {"columns": list(columns), "rows": list(zip(*columns.values(), strict=True)), "pins": pins}


def _flagged(scene: Scene) -> Spec:
    judged, worst = scene.judged, scene.judged.worst()
    columns = _row_columns(scene, worst)
    times = (judged.statistics[worst] / judged.limits.bounds).max(axis=1)
    columns["Times the limit", "number"] = [short(one) if one > 1 else None for one in times]
    columns["Columns to blame", "prose"] = [scene.rows.blame[at] for at in worst]
    for statistic, values in zip(judged.kinds, judged.statistics[worst].T, strict=True):
        columns[statistic.name, "number"] = list(map(short, values))
    limits = in_words([f"{getattr(judged.limits, one.field):.4g} for {one.plain.lower()}" for one in judged.kinds])
    note = sentences(
        flagged_in_words(scene),
        "Extremeness is too much of the usual variation, and misfit is variation of another kind.",
        "Fine misfit breaks a close link between columns." if judged.limits.hawkins is not None else "",
        f"The {'theoretical' if judged.limits.kind == 'theory' else judged.limits.kind} limits are {limits}.",
        "Those within the limits lie far from the bulk of the table all the same." if (times <= 1).any() else "",
        f"The worst {len(worst)} are listed." if len(worst) < judged.flagged else "",
    )
    return {"name": "flagged", "title": f"Flagged {scene.rows.noun}s", "note": note} | _of_rows(columns, worst)


def _scores(scene: Scene) -> Spec:
    positions = np.arange(len(scene.rows.scores))
    columns = _row_columns(scene, positions)
    for at in scene.components:
        columns[scene.model.basis.names[at], "number"] = [row[f"s{at}"] for row in scene.datasets[POINTS]]
    return {"name": "scores", "title": "Table of scores", "note": scene.rows.note()} | _of_rows(columns, positions)
