"""What a table is judged by. A model's own rows are screened, since wild ones among them would hide in it."""

from dataclasses import replace
from functools import reduce
from itertools import islice
from math import isfinite

from pcatool.compute.model import Fingerprint, Model
from pcatool.compute.outliers.distances import Judge
from pcatool.compute.outliers.fingerprint import Fingerprinter
from pcatool.compute.outliers.limits import judge_of_fitted, limits_for
from pcatool.compute.recipe import Recipe
from pcatool.compute.solve import FitSpec
from pcatool.compute.solvers.route import route_for
from pcatool.io.stream.source import Source
from pcatool.io.stream.store import Reuse
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Log
from pcatool.settings import Components, Monitoring
from pcatool.workflow.data.dataset import feed_for, prepared
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.jobs.robust import Survey, fingerprint_of, fit_robustly, surveyor
from pcatool.workflow.run.executor import Executor

_CELLS_WORTH_A_PASS = 1 << 18


def judge_for(model: Model, source: Source, labelling: Labels, executor: Executor, monitoring: Monitoring) -> Judge:
    """What `outliers` judges these rows by. `source` is opened for the model."""
    if _may_be_fitted(model, source, labelling, executor.memory):
        recipe, source = model.recipe, unfilled(source, labelling, model, executor.memory, Log(), to_fit=True)
        survey_of = surveyor(recipe, executor.memory, robust=True)
        survey = executor.fold(source, lambda block: survey_of(prepared(recipe, block)))
        if survey.fingerprint.matches(model.fingerprint):
            return judge_by_screening(model, survey, source, recipe, executor, monitoring)
    return Judge(model, limits_for(model, monitoring))


def judge_by_screening(
    model: Model, survey: Survey, source: Source, recipe: Recipe, executor: Executor, monitoring: Monitoring
) -> Judge:
    """For the model's own rows."""
    components = Components(model.k, scale_by=model.standard.scale_by, center=model.standard.centered)
    spec = FitSpec(
        source.inputs.name,
        model.read_spec,
        model.recipe,
        components,
        settles_for_rank=True,
        weights_are="counts" if model.weight_unit == 1 else "relative",
        rounding=model.standard.rounding,
    )
    width, is_remote = len(model.features), executor.is_remote
    route = route_for(
        "auto",
        width,
        model.k,
        survey.usable,
        executor.memory,
        needs_float64=source.inputs.first.density < 1,
        rows_are_remote=is_remote,
    )
    refit, screen, aside = fit_robustly(spec, survey, executor, source, recipe, route, Log())
    return judge_of_fitted(refit if aside.total or model.set_aside else model, screen, monitoring)


def unfilled(
    source: Source,
    labelling: Labels,
    model: Model,
    memory: int,
    log: Log,
    *,
    refuse_missing: bool = False,
    to_fit: bool = False,
) -> Source:
    """The same rows with their gaps still open. Those `to_fit` have their weights, and are kept for several passes."""
    inputs, layout, recipe = source.inputs, source.layout, model.recipe.without_filling()
    if to_fit and model.read_spec.weights in inputs.first.names:
        layout = replace(layout, weights=model.read_spec.weights)
    feed, width = feed_for(inputs, layout, labelling, recipe.steps, refuse_missing), max(recipe.widths)
    reuse = Reuse.OFTEN if to_fit else Reuse.NEVER
    return Source(inputs, layout, memory, log, feed, reuse, refuse_missing=refuse_missing, output_width=width)


def _may_be_fitted(model: Model, source: Source, labelling: Labels, memory: int) -> bool:
    """A small table is compared whole. A large one is worth a pass only if it starts as the fitted one did."""
    inputs, known = source.inputs, model.fingerprint
    if known is None or not _can_read_ahead(inputs):
        return False
    is_small = inputs.expected_rows * len(model.recipe.inputs) <= _CELLS_WORTH_A_PASS
    if is_small and len(inputs) == 1 and not known.rows / 4 <= inputs.expected_rows <= 4 * known.rows:
        return False
    ahead, fingerprinter = unfilled(source, labelling, model, memory, Log()), Fingerprinter(model.recipe)
    blocks = (prepared(model.recipe, block) for block in islice(ahead.first_blocks(), None if is_small else 1))
    seen = reduce(Fingerprint.merge, (fingerprint_of(block, fingerprinter) for block in blocks), Fingerprint(0, 0, 0))
    return seen.matches(known) if is_small else seen.first in (known.first, 0)


def _can_read_ahead(inputs: Inputs) -> bool:
    """A pipe must be answered as it comes, unless all of it is here already."""
    table = inputs.first
    is_here = table.origin is None or table.origin.repeatable or (table.is_text and isfinite(table.expected_rows))
    return inputs.repeatable or (len(inputs) == 1 and is_here and not inputs.is_waiting)
