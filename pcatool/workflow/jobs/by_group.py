"""A fit for each group of rows, and each row's scores on its own group's components."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.rows import Array
from pcatool.compute.sparse import dense
from pcatool.errors import PcaError, more_memory
from pcatool.io.stream.blocks import Block
from pcatool.records import Log
from pcatool.report.outcome import ByGroup, GroupFacts
from pcatool.wording import counted, listed, quoted
from pcatool.workflow.data.dataset import Dataset
from pcatool.workflow.data.group_dataset import GroupedRows
from pcatool.workflow.data.grouping import Grouping
from pcatool.workflow.jobs.fit import FitPlan, fit

_BYTES_PER_LOADING = 64  # A basis has several matrices.


class GroupModels(NamedTuple):
    grouping: Grouping
    models: dict[str, Model]  # Of the groups that are large enough.
    facts: list[GroupFacts]

    @property
    def told(self) -> ByGroup:
        return ByGroup(self.grouping.name, self.facts, bool(self.grouping.period))

    def scorer(self) -> Callable[[Block], Array]:
        names, grouping = list(self.models), self.grouping
        centers = np.array([model.standard.center for model in self.models.values()])
        forwards = [np.ascontiguousarray(model.basis.forward) for model in self.models.values()]

        def scores(block: Block) -> Array:
            codes = grouping.of(block).among(names)
            order = np.argsort(codes.astype(np.int16), kind="stable")[np.count_nonzero(codes < 0) :]
            centred = dense(block.values[order]) - centers[codes[order]]
            by_group, start = np.empty((len(order), forwards[0].shape[1])), 0
            counts = np.bincount(codes[order])
            for code, end in zip(np.flatnonzero(counts).tolist(), np.cumsum(counts[counts > 0]).tolist(), strict=True):
                np.dot(centred[start:end], forwards[code], out=by_group[start:end])
                start = end
            result = np.full((len(codes), by_group.shape[1]), np.nan)
            result[order] = by_group
            return result

        return scores


def fit_groups(
    dataset: Dataset,
    whole: Model,
    grouping: Grouping,
    plan: FitPlan,
    log: Log,
    each: Callable[[str, Model, Callable[[], Monitor] | None], None],
) -> GroupModels:
    """The `whole` dataset's model settles k and the signs. `each` gets every group's model and its learner."""
    rows = GroupedRows(dataset, whole, grouping)
    if (needed := 2 * _BYTES_PER_LOADING * len(rows.names) * whole.basis.axes.size) > dataset.memory:
        cause = f"the models of {len(rows.names):,} groups need more than --memory allows"
        raise PcaError(cause, more_memory(needed))
    components = replace(plan.components, k=whole.k, keep_variance=None, orient=())
    plan = plan._replace(components=components, by=None, advises=False, suggests_k=False, align_to=whole)
    groups = GroupModels(grouping, {}, [])
    failures = dict[str, PcaError]()
    grouped_rows = 0
    for group in rows:
        grouped_rows += int(group.storage.expected_rows)
        try:
            fitted = fit(group, plan, Log())
        except PcaError as error:
            failures[group.name] = error
            continue
        model, turns = fitted.model, list(fitted.outcome.turns)
        groups.models[group.name] = model
        groups.facts.append(GroupFacts(group.name, model.rows, model.ratios.tolist(), turns))
        each(group.name, model, fitted.learner)
    why = next((error.message for error in failures.values()), f"no row has a {quoted(grouping.label)}")
    if not groups.models:
        raise PcaError(f"--by: no group can be fitted; {why}", "name a coarser label, or keep fewer components")
    if failures:
        log.warn(
            f"{counted(len(failures), 'group')} too small to fit, with empty scores: {listed(list(failures))}; {why}"
        )
    if (lost := whole.rows + (whole.set_aside or 0) - grouped_rows) > 0:
        log.warn(f"{counted(lost, dataset.noun)} had no {quoted(grouping.label)}, and got empty scores")
    return groups
