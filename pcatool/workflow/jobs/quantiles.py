"""Where the first component's scores divide the rows into groups of equal weight."""

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.rows import Array
from pcatool.compute.sample import Sample, winners
from pcatool.io.stream.blocks import Block
from pcatool.records import Log
from pcatool.workflow.data.dataset import Dataset

MOST_QUANTILES = 100
_BINS = 20_000


def cut_points_of(dataset: Dataset, model: Model, count: int, log: Log) -> tuple[float, ...]:
    """Each is the lowest score up to which the rows have their share of the weight.

    They are exact, without holding all the scores: a sample gives bins, and only those with a cut point are sorted.
    """

    def scored(block: Block) -> tuple[Array, Array, Array]:
        counted = block.chosen(with_gaps=False)
        weights = np.ones(len(block.values)) if block.weights is None else block.weights
        return model.projection.scores(block.values)[counted, 0].astype(float), weights[counted], block.lots()[counted]

    def drawn(block: Block) -> Sample:
        scores, _, lots = scored(block)
        return Sample(_BINS, lots, (scores,)).only(winners(lots, _BINS))

    edges = np.unique(dataset.stream().map(drawn).fold().parts[0])
    ends = np.concatenate([[-np.inf], edges, [np.inf]])

    def binned(block: Block) -> Array:
        scores, weights, _ = scored(block)
        order = np.argsort(scores)
        reached = np.append(0, np.cumsum(weights[order]))
        return np.asarray(reached[np.searchsorted(scores[order], ends, "right")])

    reached = dataset.stream().map(binned).fold()  # The weight up to each bin's end, after a 0.
    goals = reached[-1] * np.arange(1, count) / count * (1 - 1e-12)
    bins = np.searchsorted(reached[1:], goals)
    lows, highs = ends[bins], ends[bins + 1]

    def near_cuts(block: Block) -> list[Array]:
        scores, weights, _ = scored(block)
        is_near = scores > np.append(lows, np.inf)[np.searchsorted(highs, scores)]
        distinct, which = np.unique(scores[is_near], return_inverse=True)
        return [np.array([distinct, np.bincount(which, weights[is_near])])]

    near = np.hstack(dataset.stream().map(near_cuts).fold())
    near = near[:, np.argsort(near[0])]
    cuts = []
    for low, high, lacking in zip(lows, highs, goals - reached[bins], strict=True):
        scores, weights = near[:, (low < near[0]) & (near[0] <= high)]
        cuts.append(float(scores[min(int(np.searchsorted(np.cumsum(weights), lacking)), len(scores) - 1)]))
    if (np.diff([*cuts, edges[-1]]) <= 1e-10 * model.basis.deviations[0]).any():
        log.warn("so many rows have the same score that some quantiles are empty; ask for fewer, or add features")
    return tuple(cuts)
