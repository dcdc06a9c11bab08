"""Noticing tables that are seldom fitted as they are."""

import numpy as np

from pcatool.compute.sparse import Matrix, Sparse, dense

_CELLS_SEEN = 100_000


@np.errstate(all="ignore")
def suggested_step(rows: Matrix) -> str:
    """From a table's first complete rows."""
    values = dense(rows[: max(_CELLS_SEEN // max(rows.shape[1], 1), 2)])[:, :_CELLS_SEEN]
    if values.shape[1] < 2 or len(values) < 2 or values.min() < 0:
        return ""
    positive = np.sort(values[values > 0])
    is_skewed = positive.size and positive[-1] > 50 * positive[len(positive) // 2]
    if values.shape[1] >= 20 and is_skewed and not (positive % 1).any() and (values <= 1).mean() > 0.01:
        if isinstance(rows, Sparse):
            return "these look like raw counts: for single cells, try --step sum:10000 --step log --step dispersed"
        return "these look like raw counts: try --step vst for genes, --step hellinger for species, or --log"
    # Neighbours in a random walk differ far less than rows in general.
    wanders = np.square(np.diff(values, axis=0)).mean(axis=0) < 0.2 * values.var(axis=0)
    if len(values) >= 60 and values.all() and wanders.mean() > 0.8:
        return "these look like trending levels: try --step returns for prices, or --step diff for rates"
    return ""
