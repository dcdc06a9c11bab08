"""Recognising the table that a model was fitted on."""

import numpy as np

from pcatool.compute.merge_state import column_keys
from pcatool.compute.model import Fingerprint
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array, scrambled
from pcatool.compute.sparse import Matrix, Sparse, cellwise, dense


class Fingerprinter:
    """Far cheaper than the digest that merging uses, since every saved fit pays for it."""

    def __init__(self, recipe: Recipe) -> None:
        self._keys = column_keys(recipe.features) | np.uint64(1)
        # The last digit of a step's result can depend on the order in which it added the cells.
        self._precision = np.float32 if any(not step.keeps_precision for step in recipe.steps) else np.float64

    @np.errstate(all="ignore")
    def of(self, values: Matrix, gaps: Array | None) -> Fingerprint:
        """Of a row with gaps only their places count, so the policy for missing cells does not matter."""
        whole = np.ones(len(values), bool) if gaps is None else np.asarray(~gaps.any(axis=1))
        if gaps is not None:
            values = np.where(whole[:, None], dense(values), gaps)
        bits = cellwise(self._bits, values)
        hashes = scrambled(bits @ self._keys if isinstance(bits, Sparse) else np.einsum("ij,j->i", bits, self._keys))
        return Fingerprint(len(values), int(hashes.sum(dtype=np.uint64)), int(hashes[whole][:1].sum()))

    def _bits(self, values: Array) -> Array:
        return values.astype(self._precision, copy=False).astype(np.float64, copy=False).view(np.uint64)
