"""A table summed up for a solver, whether it came as rows, as merged models or as a matrix."""

from collections.abc import Sequence
from typing import NamedTuple

from pcatool.compute.merge_state import CountedInput, MergeState
from pcatool.compute.moments import Moments
from pcatool.compute.passes import HeldRows, Passes
from pcatool.compute.rows import Array
from pcatool.compute.solvers.route import Route

NO_ROWS = HeldRows([])


class Scatter(NamedTuple):
    """A solver that needs more than the moments goes back to the rows or, without any, to the root."""

    moments: Moments
    route: Route
    rows: Passes = NO_ROWS
    root: Array | None = None  # A matrix R with RᵀR the centred scatter.
    counted: Sequence[CountedInput] = ()  # The inputs, if the model is to be mergeable.
    merge_state: MergeState | None = None  # If it is made of such models already.

    @staticmethod
    def of_root(root: Array, moments: Moments, memory: int) -> Scatter:
        return Scatter(moments, Route("svd", memory), root=root)

    @staticmethod
    def of_merged(state: MergeState, memory: int) -> Scatter:
        return Scatter.of_root(state.root, state.moments, memory)._replace(merge_state=state)
