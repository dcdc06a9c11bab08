"""The page's tables. A column is a heading and a style: text, count, number, fixed or share."""

import numpy as np

from pcatool.report.figures.charts.outliers import flagged_in_words
from pcatool.report.figures.charts.scene import FEATURES, Scene
from pcatool.report.figures.charts.style import Spec, in_words, sentences, short

_MOST_VARIANCES = 200


def tables_of(scene: Scene) -> list[Spec]:
    return [_loadings(scene), _variance(scene), *([_flagged(scene)] if scene.sample else [])]


def _loadings(scene: Scene) -> Spec:
    basis, features, count = scene.model.basis, scene.datasets[FEATURES], len(scene.loadings)
    kind = "Each component has length 1." if basis.usual_loadings == "weights" else "The rotated pattern."
    style = "fixed" if 0.05 < np.abs(scene.loadings).max() < 100 else "number"
    return {
        "name": "loadings",
        "title": "Table of loadings",
        "note": sentences(
            kind, f"{len(features):,} of {count:,} features: the strongest of each component." * (len(features) < count)
        ),
        "columns": [("Feature", "text"), *((basis.names[at], style) for at in scene.components)],
        "rows": [[row["name"], *(row[f"w{at}"] for at in scene.components)] for row in features],
    }


def _variance(scene: Scene) -> Spec:
    model, rotation = scene.model, scene.model.basis.rotation
    values = model.spectrum[:_MOST_VARIANCES]
    shares = values / model.total_variance
    rows: list[list[object]] = [
        [f"PC{at + 1}", *map(short, numbers)]
        for at, numbers in enumerate(zip(values, shares, np.cumsum(shares), strict=True))
    ]
    columns = [("Component", "text"), ("Eigenvalue", "number"), ("Share", "share"), ("Cumulative", "share")]
    if rotation:
        columns += [(f"After {rotation}", "text"), ("Rotated share", "share")]
        for at, row in enumerate(rows):
            row += [model.basis.names[at], short(model.ratios[at])] if at < model.k else [None, None]
    note = sentences(f"Kept: {model.k:,}.", f"The first {len(rows)} are listed." * (len(rows) < len(model.spectrum)))
    return {"name": "variance", "title": "Table of variance", "note": note, "columns": columns, "rows": rows}


def _flagged(scene: Scene) -> Spec:
    judged, worst = scene.judged, scene.judged.worst()
    numbers = np.column_stack([judged.statistics, judged.excess])
    name_column = [("Name", "text")] if scene.name_label else []
    names = [[name] if name_column else [] for name in scene.row_names(worst, 60)]
    statistics = [(statistic.name, "number") for statistic in judged.kinds]
    limits = in_words([f"{getattr(judged.limits, one.field):.4g} for {one.name}" for one in judged.kinds])
    which = f"The worst {len(worst)} are listed." * (len(worst) < judged.flagged)
    return {
        "name": "flagged",
        "title": "Flagged rows",
        "note": sentences(flagged_in_words(scene), f"The limits are {limits}.", which),
        "columns": [("Row", "count"), *name_column, *statistics, ("Times the limit", "number")],
        "rows": [
            [int(scene.rows.row_numbers[at]), *name, *map(short, numbers[at])]
            for at, name in zip(worst, names, strict=True)
        ],
    }
