"""What a mergeable model remembers of its rows."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pcatool.compute.moments import Moments
from pcatool.compute.passes import Passes
from pcatool.compute.rows import Array, Rows, scrambled
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.solvers.route import WIDEST_QUICK
from pcatool.compute.solvers.svd import root_of, triangular
from pcatool.compute.spectrum import Spectrum, eigenpairs
from pcatool.compute.standard import standard_for
from pcatool.errors import PcaError, more_memory
from pcatool.wording import size_text

DIGEST_MODULUS = 2**64


class CountedInput(NamedTuple):
    """One input that is part of a model."""

    name: str
    rows: int
    digest: int


@dataclass(frozen=True)
class MergeState:
    """`root` is R with RᵀR = the centred scatter: unlike the scatter, it keeps small variances whole."""

    moments: Moments
    root: Array
    counted: tuple[CountedInput, ...]

    def merge(self, other: MergeState) -> MergeState:
        gap = self.moments.gap_to(other.moments)
        root = triangular(np.vstack([self.root, other.root, gap]))
        return MergeState(self.moments.merge(other.moments), root, self.counted + other.counted)

    def reordered(self, order: Array) -> MergeState:
        old = self.moments
        moments = replace(old.with_scatter(old.scatter[order]), origin=old.origin[order], shift=old.shift[order])
        return MergeState(moments, self.root[:, order], self.counted)


def merge_state_of(passes: Passes, moments: Moments, counted: Sequence[CountedInput], memory: int) -> MergeState:
    width = len(moments.origin)
    if (needed := 6 * 8 * min(moments.rows, width) * width) > memory:
        raise PcaError(f"--mergeable needs about {size_text(needed)} for {width:,} features", more_memory(needed))
    names: dict[int, str] = {}
    for name, _, digest in counted:
        if names.setdefault(digest, name) != name:
            raise PcaError(f"{name}: its rows are already counted in {names[digest]}", "leave one of them out")
    return replace(state_of_rows(passes, moments), counted=tuple(counted))


def state_of_rows(passes: Passes, moments: Moments) -> MergeState:
    root = _root_from_scatter(moments)
    if root is None:
        root = root_of(passes, standard_for(moments, center=True, scale_by=None))
    return _state(moments, root)


def summary_of(problem: Problem, spectrum: Spectrum) -> MergeState | Moments | None:
    """What a fit of centred rows knows of them all, as exactly as it knew it. `state_of_scatter` completes moments."""
    moments = problem.moments
    if moments.is_full and spectrum.squared and problem.width <= WIDEST_QUICK:
        return moments.with_scatter(moments.scatter)
    if min(len(spectrum.variances), spectrum.axes.shape[1]) < problem.most:
        return None
    lengths = np.sqrt(spectrum.variances * problem.divisor)[:, None]
    scale = np.where(problem.standard.active, problem.standard.scale, 0)
    return _state(moments, lengths * spectrum.axes[:, : problem.most].T * scale)


def state_of_scatter(moments: Moments) -> MergeState:
    root = _root_from_scatter(moments, least_share=0)
    assert root is not None
    return _state(moments, root)


def _state(moments: Moments, root: Array) -> MergeState:
    return MergeState(moments.with_scatter(moments.squares), root * (moments.squares > 0), ())


def _root_from_scatter(moments: Moments, least_share: float = 1e-5) -> Array | None:
    """The root without another pass, where the columns are far from dependent."""
    active = moments.squares > 0
    if not moments.is_full or not active.any():
        return None
    lengths = np.sqrt(moments.squares[active])
    values, vectors = eigenpairs(moments.scatter[np.ix_(active, active)] / np.outer(lengths, lengths))
    if values[-1] < least_share * values[0]:
        return None
    root = np.zeros((len(values), len(active)))
    root[:, active] = np.sqrt(values)[:, None] * vectors.T * lengths
    return root


def column_keys(features: Sequence[str]) -> Array:
    return scrambled(np.array([zlib.crc32(name.encode()) for name in features], np.uint64))


def digest_of(rows: Rows, keys: Array) -> int:
    """A sum of row hashes, so that it does not depend on format, blocks, or the order of rows and columns."""
    bits = np.add(rows.values, 0.0, dtype=np.float64).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    hashes = scrambled(bits ^ keys).sum(axis=1, dtype=np.uint64)
    if rows.weights is not None:
        hashes += rows.weights.astype(np.float64).view(np.uint64)
    return int(scrambled(hashes).sum(dtype=np.uint64))
