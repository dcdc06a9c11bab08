"""One model from several, as if fitted to all their rows."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from pcatool.compute.advice import warn_of_units
from pcatool.compute.merge_state import DIGEST_MODULUS, MergeState
from pcatool.compute.model import Model
from pcatool.compute.outliers.learn import monitor_learner
from pcatool.compute.outliers.monitor import RawColumns
from pcatool.compute.rows import Array
from pcatool.compute.scatter import Scatter
from pcatool.compute.solve import FitSpec, solve
from pcatool.errors import Cure, PcaError, UsageError
from pcatool.io.columns.by_name import require_same_alleles
from pcatool.io.models.file import SavedModel, read_model
from pcatool.io.names import match_names
from pcatool.io.storage.locations import expand
from pcatool.io.storage.remote import is_remote
from pcatool.io.storage.watch import WatchedInputs
from pcatool.records import Log, Reason, positions_of
from pcatool.settings import Components, Preparation, require_mergeable
from pcatool.wording import listed


class ModelInputs:
    def __init__(self, given: Sequence[str]) -> None:
        self.paths = [location.path for pattern in given for location in expand([pattern])]
        # Two runs that update one model at once would otherwise lose the data of one.
        self.files = WatchedInputs(self.paths)

    def require_safe_to_replace(self, output: str | None) -> None:
        """Arrow has no conditional write, so in a store nothing could keep two updates of one model apart."""
        if output and is_remote(output) and output.rstrip("/") in (path.rstrip("/") for path in self.paths):
            raise UsageError(
                f"--save-model {output} is also being merged, and in a store an overlapping run's update would be lost",
                "save it under a new name, or keep each day's model and merge them all",
            )

    def read(self) -> list[tuple[str, SavedModel]]:
        return [(origin.name, read_model(origin)) for origin in map(self.files.open, range(len(self.paths)))]


def merge_models(inputs: ModelInputs, request: Components, memory: int, log: Log) -> SavedModel:
    names, saved = zip(*inputs.read(), strict=True)
    models = [one.model for one in saved]
    first = models[0]
    states = [_state_of(name, model) for name, model in zip(names, models, strict=True)]
    orders = [_order_like(names[0], first, name, model) for name, model in zip(names, models, strict=True)]
    states = [state.reordered(order) for state, order in zip(states, orders, strict=True)]
    roundings = [np.broadcast_to(model.standard.rounding, len(model.features)) for model in models]
    rounding = np.max([own[order] for own, order in zip(roundings, orders, strict=True)], axis=0)
    _refuse_repeats(names, states)
    state = reduce(MergeState.merge, states)
    components, kind = _completed(request, models), state.moments.weighing.kind
    spec = FitSpec("the merged table", first.read_spec, first.recipe, components, kind, rounding)
    solution = solve(Scatter.of_merged(state, memory), spec, log)
    warn_of_units(solution.model, components, log)
    return SavedModel(solution.model, monitor_learner(solution, None, _raw_columns(saved))())


def _completed(request: Components, models: Sequence[Model]) -> Components:
    """What the user left open stays as the models have it."""

    def agreed(given: bool | None, option: str, theirs: set[bool]) -> bool:
        if given is None and len(theirs) > 1:
            cures = Cure("to have it", **{option: True}), Cure("to do without", **{option: False})
            raise PcaError(f"the models differ in --{option}", *cures)
        return theirs.pop() if given is None else given

    require_mergeable(Preparation(), request)
    kinds = {model.standard.scale_by for model in models} - {None}
    if len(kinds) > 1 and request.scaling is None and request.scale is None:
        raise PcaError("the models differ in --scale-by", Cure("for standard deviations", scale_by="sd"))
    scaled = agreed(True if request.scaling else request.scale, "scale", {model.standard.scaled for model in models})
    rotations = {model.basis.rotation or None for model in models}
    k = max(model.k for model in models) if request.k is None and not request.keep_variance else request.k
    orients = {model.orient for model in models} - {()}
    if len(orients) > 1 and not request.orient:
        raise PcaError("the models differ in --orient", "give the one that you want")
    return Components(
        k=k,
        keep_variance=request.keep_variance,
        scale=scaled,
        scale_by=request.scaling or (kinds.pop() if scaled else None),
        center=agreed(request.center, "center", {model.standard.centered for model in models}),
        whiten=agreed(request.whiten, "whiten", {model.basis.whiten for model in models}),
        orient=request.orient or next(iter(orients), ())[: request.count],
        rotate=request.rotate or (rotations.pop() if len(rotations) == 1 else None),
    )


def _state_of(name: str, model: Model) -> MergeState:
    if model.merge_state is None:
        raise PcaError(f"{name} does not hold the moments that merging needs", "fit it with --mergeable")
    return model.merge_state


def _order_like(first_name: str, first: Model, name: str, model: Model) -> Array:
    """Where the model has each of the first one's features, if the two can be merged."""
    order = match_names(first.features, positions_of(model.features))
    if None in order or len(model.features) != len(first.features):
        odd = sorted(set(first.features) ^ set(model.features))
        hint = "fit both with the same -c"
        for its_name, its in ((first_name, first), (name, model)):
            if any(other.reason == Reason.EMPTY and other.name in odd for other in its.read_spec.others):
                hint = f"the rows of {its_name} have no value there: leave that model out, or fit all with -x"
        raise PcaError(f"{name} and {first_name} have different features: {listed(odd)}", hint)
    for option, setting in _preparation(first).items():
        if _preparation(model)[option] != setting:
            raise PcaError(f"{name} and {first_name} were prepared differently: {option}", "fit both alike")
    if order != list(range(len(order))) and any(step.by_order for step in model.recipe.steps):
        raise PcaError(f"{name} and {first_name} were smoothed with their columns in other orders", "use the same -c")
    alleles = dict(zip(first.recipe.inputs, first.read_spec.alleles, strict=False))
    require_same_alleles(name, dict(zip(model.recipe.inputs, model.read_spec.alleles, strict=False)), alleles)
    return np.array(order)


def _preparation(model: Model) -> dict[str, object]:
    return {
        "--normalize, --log or --step": model.recipe.steps,
        "--transpose": model.read_spec.transpose,
        "-c, for the files of each sample": model.read_spec.sample_column,
        "--weights": model.read_spec.weights,
        "--levels": model.read_spec.levels,
        "--na-value": set(model.read_spec.na_values),
    }


def _raw_columns(saved: Sequence[SavedModel]) -> RawColumns:
    first, own = saved[0].model.recipe.inputs, saved[0].monitor.columns
    runs = [monitor.columns.longest_runs for model, monitor in saved if model.recipe.inputs == first]
    known = [its for its in runs if its is not None]
    return own._replace(longest_runs=np.max(known, axis=0) if len(known) == len(saved) else None)


def _refuse_repeats(names: Sequence[str], states: Sequence[MergeState]) -> None:
    seen: dict[tuple[int, int], str] = {}
    for name, state in zip(names, states, strict=True):
        marks = {(counted.rows, counted.digest): counted.name for counted in state.counted}
        # Digests add up, so this also knows several files that come back joined into one.
        whole = state.moments.rows, sum(counted.digest for counted in state.counted) % DIGEST_MODULUS
        marks.setdefault(whole, "all its inputs")
        for mark, source in marks.items():
            if mark in seen:
                raise PcaError(
                    f"{name}: the rows of {source} are already counted in {seen[mark]}",
                    "leave it out; if a job was retried, its data is in the model already",
                )
        seen |= dict.fromkeys(marks, name)
