"""What the steps that choose features have in common."""

from dataclasses import dataclass

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Sparse
from pcatool.compute.steps.step import Names, Step


class Chooser(Step):
    """A step that learns which features to `Keep`."""

    learns = keeps_zeros = keeps_counts = keeps_precision = True


@dataclass(frozen=True)
class Keep(Step):
    columns: Array
    needs_all: bool = False  # Whether the kept cells depend on the others, through an earlier step.
    keeps_precision = keeps_zeros = True

    def outputs(self, inputs: Names) -> Names:
        return tuple(inputs[column] for column in self.columns)

    def apply(self, values: Array) -> Array:
        return values[:, self.columns]

    def apply_sparse(self, values: Sparse) -> Sparse:
        return values[:, self.columns]
