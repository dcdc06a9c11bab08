"""How strongly a label goes with the components, and how likely that is by chance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcatool.compute.moments import Moments, moments_of
from pcatool.compute.rows import Array, Rows

MOST_GROUPS = 200
_FEW_NUMBERS, _ROWS_PER_GROUP = 12, 4
MOST_PERMUTED_ROWS = 1000
_PERMUTATIONS = 999


class Association(NamedTuple):
    """Of a label taken as groups, or as numbers. A label of a few numbers has one of each."""

    label: str
    groups: int | None
    weight: float  # Of the rows that have the label.
    values: Array  # For each component: r, or for groups η², the share of its variance that lies between them.
    plane: float  # The same share of the first two together; for numbers, the share of the label's own variance.
    plane_axes: float  # From 1 to 2: how many equal components those two amount to.

    @property
    def strength(self) -> Array:
        """η² or r², which mean the same."""
        return self.values if self.groups else self.values**2

    def p_by_theory(self, rows: float) -> Array:
        """By F tests, for each component and then the plane."""
        from scipy.special import betainc

        terms = np.full(len(self.values) + 1, (self.groups or 2) - 1.0)
        rest = np.maximum(rows - 1 - terms, 1)
        if self.groups:  # Satterthwaite's degrees of freedom.
            terms[-1] *= self.plane_axes
            rest[-1] *= self.plane_axes
        elif len(self.values) > 1:
            terms[-1], rest[-1] = 2, max(rows - 3, 1)
        return np.asarray(betainc(rest / 2, terms / 2, np.clip(1 - np.append(self.strength, self.plane), 0, 1)))

    def p_by_permutation(self, scores: Array, label: Array) -> Array:
        """Likewise, from all the rows that have the label: its numbers, or codes of its groups from 0 up."""
        scores = scores - scores.mean(axis=0)
        squares = np.square(scores).sum(axis=0).clip(1e-300)
        shuffled = np.random.default_rng(0).permuted(np.tile(label, (1 + _PERMUTATIONS, 1)), axis=1)
        shuffled[0] = label
        if self.groups:
            sizes = np.bincount(label)
            cells = (shuffled + len(sizes) * np.arange(len(shuffled))[:, None]).ravel()
            sums = (np.bincount(cells, np.tile(column, len(shuffled))).reshape(-1, len(sizes)) for column in scores.T)
            between = np.column_stack([np.square(own) @ (1 / sizes) for own in sums])
            found = np.column_stack([between / squares, between[:, :2].sum(axis=1)])
        else:
            shuffled -= label.mean()
            plane = np.square(shuffled @ np.linalg.qr(scores[:, :2])[0]).sum(axis=1)
            found = np.column_stack([np.square(shuffled @ scores), plane])
        return np.asarray((found >= found[0] * (1 - 1e-9)).mean(axis=0))


def are_few(values: int, rows: float) -> bool:
    """Whether so many different numbers are better shown as groups, as doses are, and rounded readings are not."""
    return values <= min(_FEW_NUMBERS, max(rows / _ROWS_PER_GROUP, 2))


def one_for_each_label(associations: list[Association]) -> list[Association]:
    """A label's groups come before its numbers."""
    chosen: dict[str, Association] = {}
    for found in associations:
        as_groups = chosen.get(found.label)
        if as_groups is None or not are_few(as_groups.groups or 0, as_groups.weight):
            chosen[found.label] = found
    return list(chosen.values())


@dataclass(frozen=True)
class LabelSums:
    """None marks a reading of the label that has failed: too many groups, or not all numbers."""

    groups: dict[str, Array] | None  # Weight, then the sums of the scores and of their squares.
    numbers: Moments | None  # Of the label followed by the scores.
    grouped: int  # The rows that are in a group.

    def merge(self, other: LabelSums) -> LabelSums:
        groups = None
        if self.groups is not None and other.groups is not None:
            groups = self.groups | {name: sums + self.groups.get(name, 0) for name, sums in other.groups.items()}
            groups = groups if len(groups) <= MOST_GROUPS else None
        numbers = self.numbers and other.numbers and self.numbers.merge(other.numbers)
        return LabelSums(groups, numbers, self.grouped + other.grouped)

    def associations(self, label: str) -> list[Association]:
        found = []
        # Groups of one row account for everything, and mean nothing.
        if self.groups and 2 <= len(self.groups) <= self.grouped / 2:
            found.append(_of_groups(label, np.array(list(self.groups.values()))))
        if self.numbers and self.numbers.rows > 2 and self.numbers.squares[0] > 0:
            found.append(_of_numbers(label, self.numbers))
        return found


def _of_groups(label: str, table: Array) -> Association:
    weights = table[:, :1]
    sums, squares = np.split(table[:, 1:], 2, axis=1)
    overall = sums.sum(axis=0) ** 2 / weights.sum()
    between = (sums**2 / weights).sum(axis=0) - overall
    total = np.maximum(squares.sum(axis=0) - overall, 1e-300)
    shares = total[:2] / total[:2].sum()
    etas = np.clip(between / total, 0, 1)
    return Association(
        label, len(table), float(weights.sum()), etas, float(etas[:2] @ shares), float(1 / (shares @ shares))
    )


@np.errstate(all="ignore")
def _of_numbers(label: str, moments: Moments) -> Association:
    lengths = np.sqrt(moments.squares)
    correlations = np.nan_to_num(moments.scatter / np.outer(lengths, lengths))
    own = correlations[0, 1:]
    plane = own[:2] @ np.linalg.pinv(correlations[1:3, 1:3]) @ own[:2]
    return Association(label, None, moments.weight, own, float(plane), 2.0)


def label_sums(scores: Rows, codes: Array, names: list[str] | None, numbers: Array | None) -> LabelSums:
    """`codes` index `names`, with -1 for a missing label; `numbers` is the label as such, with NaN."""
    groups = moments = None
    if names is not None:
        weights = scores.each_weight
        weighted = scores.values.T * weights
        terms = [weights, *weighted, *(weighted * scores.values.T)]
        sums = np.array([np.bincount(codes + 1, term, len(names) + 1)[1:] for term in terms]).T
        groups = {name: row for name, row in zip(names, sums, strict=True) if row[0] > 0}
    if numbers is not None:
        both = Rows(np.column_stack([numbers, scores.values]), scores.weights)
        moments = moments_of(both.where(np.isfinite(numbers)), full=True)
    return LabelSums(groups, moments, 0 if names is None else int(np.count_nonzero(codes >= 0)))
