"""Every chart, with what it needs and which options it follows."""

from collections.abc import Callable
from typing import NamedTuple

from pcatool.errors import PcaError
from pcatool.records import Log
from pcatool.report.figures.charts import arrows, association, groups, loadings, samples, scree
from pcatool.report.figures.charts import outliers as monitoring
from pcatool.report.figures.charts.scene import Scene
from pcatool.report.figures.charts.style import Axes, Chart
from pcatool.report.figures.options import MOST_AXES, Figure
from pcatool.settings import require
from pcatool.wording import counted


class Kind(NamedTuple):
    make: Callable[[Scene, Axes], Chart]
    draws_rows: bool = False
    axes: range = range(0)  # How many components --axes may name.
    usual_axes: int = 2
    options: tuple[str, ...] = ()


_TWO = range(2, 3)
_ANY = range(1, MOST_AXES + 1)
_MARKS = ("--shape-by", "--name-by", "--ellipses")
# In the order of the report.
KINDS = {
    "scores": Kind(samples.scores, True, range(1, 3), options=(*_MARKS, "--reference")),
    "loadings": Kind(loadings.loadings, False, _ANY, 4),
    "scree": Kind(scree.scree),
    "biplot": Kind(samples.biplot, True, _TWO, options=(*_MARKS, "--arrows", "--reference")),
    "circle": Kind(arrows.circle, False, _TWO, options=("--arrows",)),
    "outliers": Kind(monitoring.outliers, True, options=("--shape-by", "--name-by", "--reference")),
    "timeline": Kind(monitoring.timeline, True, _ANY, options=("--shape-by",)),
    "pairs": Kind(samples.pairs, True, range(2, MOST_AXES + 1), 4, ("--shape-by", "--ellipses", "--reference")),
    "associations": Kind(association.associations, True, _ANY),
    "groups": Kind(groups.groups),
}


def check(figure: Figure, k: int, has_rows: bool, log: Log) -> None:
    """Before any row is read."""
    kind = KINDS[figure.chart] if figure.chart else None
    if kind and kind.axes.start > k:
        raise PcaError(f"--chart {figure.chart} needs two components, and the model has one", "fit it with -k 2")
    if (highest := max(figure.axes, default=0) + 1) > k:
        raise PcaError(f"--axes: the model has only {counted(k, 'component')}", f"fit it with -k {highest}")
    if kind:
        what, followed = f"--chart {figure.chart}", kind.options
    elif has_rows:
        what, followed = "a report", (*_MARKS, "--arrows")
    else:
        what, followed = "a report without rows", ("--arrows",)
    if figure.axes and (counts := kind.axes if kind else range(min(k, 2), 3)):
        wanted = counts[0] if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
        require(len(figure.axes) in counts, f"--axes: {what} takes {wanted} components", "as in 1,3")
    given = figure.labels() | {"--ellipses": figure.ellipses or None, "--arrows": figure.arrows or None}
    require(
        not figure.has_reference or "--reference" in followed,
        f"--reference cannot go with {what}",
        "choose --chart scores, biplot, pairs or outliers",
    )
    idle = [name for name in (*_MARKS, "--arrows") if given[name] is not None and name not in followed]
    if figure.axes and kind and not kind.axes:
        idle.append("--axes")
    for option in idle:
        log.warn(f"{option} has no effect on {what}")


def names_for(scene: Scene) -> list[str]:
    if scene.figure.chart:
        return [scene.figure.chart]
    has_links = scene.sample and scene.sample.associations
    idle = {"pairs": scene.model.k < 3, "associations": not has_links, "groups": not scene.groups}
    return [
        name
        for name, kind in KINDS.items()
        if (scene.sample or not kind.draws_rows) and kind.axes.start <= scene.model.k and not idle.get(name)
    ]


def chart_of(name: str, scene: Scene, axes: Axes) -> Chart:
    """Without `axes`, of the first components."""
    kind = KINDS[name]
    return kind.make(scene, axes or tuple(scene.components[: kind.usual_axes]))
