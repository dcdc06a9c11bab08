"""Where the first component's scores divide the rows into groups of equal weight."""

from collections.abc import Callable

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.rows import Array
from pcatool.compute.sample import Sample, winners
from pcatool.errors import PcaError
from pcatool.io.storage.spool import Spool
from pcatool.io.stream.blocks import Block
from pcatool.records import Log
from pcatool.workflow.data.dataset import Dataset

MOST_QUANTILES = 100
_BINS = 5000


def cut_points_of(dataset: Dataset, model: Model, count: int, log: Log) -> tuple[float, ...]:
    """Each is the lowest score up to which the rows have their share of the weight."""

    def scored(block: Block) -> tuple[Array, Sample]:
        counted = block.chosen(with_gaps=False)
        scores = model.projection.scores(block.values)[counted, 0]
        weights = np.ones(len(scores)) if block.weights is None else block.weights[counted]
        lots, order = block.lots()[counted], np.argsort(scores)
        ladder = np.array([scores[order], np.cumsum(weights[order])])
        return ladder, Sample(_BINS, lots, (scores,)).only(winners(lots, _BINS))

    spool, ladders, sample = Spool(), list[Callable[[], Array]](), None
    for ladder, drawn in dataset.stream().map(scored):
        if (stored := spool.written(ladder)) is None:
            raise PcaError("--quantiles needs 16 bytes a row on the temporary disk", "free some space in TMPDIR")
        ladders.append(stored)
        sample = sample.merge(drawn) if sample else drawn
    assert sample
    edges = np.unique(sample.parts[0]).astype(float)
    cuts = _cut_points(ladders, np.concatenate([[-np.inf], edges, [np.inf]]), count)
    raised = model.past_ties(cuts, sample.parts[0].dtype)
    if (raised >= [*cuts[1:], edges[-1]]).any():
        log.warn("so many rows have the same score that some quantiles are empty; ask for fewer, or add features")
    return tuple(raised.tolist())


def _cut_points(ladders: list[Callable[[], Array]], edges: Array, count: int) -> Array:
    """A ladder is a block's sorted scores, and the weight up to each. Only the scores near a cut are held at once."""

    def weight_up_to(points: Array) -> Array:
        total = np.zeros(len(points))
        for scores, weights in (read() for read in ladders):
            total += np.append(0, weights)[np.searchsorted(scores, points, "right")]
        return total

    reached = weight_up_to(edges)
    goals = reached[-1] * np.arange(1, count) / count * (1 - 1e-12)
    bins = np.searchsorted(reached, goals)
    near = []
    for scores, _ in (read() for read in ladders):
        ends = np.searchsorted(scores, [edges[bins - 1], edges[bins]], "right")
        near += [np.unique(scores[start:stop]) for start, stop in ends.T]
    candidates = np.unique(np.concatenate(near))
    return np.asarray(candidates[np.searchsorted(weight_up_to(candidates), goals)])
