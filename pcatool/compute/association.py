"""How strongly a label goes with each component."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcatool.compute.moments import Moments, moments_of
from pcatool.compute.rows import Array, Rows

MOST_GROUPS = 200
FEW_NUMBERS = 12  # A label of numbers with no more values than this is taken as groups.


class Association(NamedTuple):
    label: str
    groups: int | None
    eta_squared: Array | None  # The share of each component's variance that lies between the groups.
    correlation: Array | None

    @property
    def strength(self) -> Array:
        """η² or r², which mean the same."""
        if self.correlation is not None and (self.groups is None or self.groups > FEW_NUMBERS):
            return self.correlation**2
        assert self.eta_squared is not None
        return self.eta_squared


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

    @np.errstate(all="ignore")
    def association(self, label: str) -> Association | None:
        groups = eta_squared = correlation = None
        # Groups of one row account for everything, and mean nothing.
        if self.groups and 2 <= len(self.groups) <= self.grouped / 2:
            table = np.array(list(self.groups.values()))
            weight, (sums, squares) = table[:, :1], np.split(table[:, 1:], 2, axis=1)
            overall = sums.sum(axis=0) ** 2 / weight.sum()
            between = (sums**2 / weight).sum(axis=0) - overall
            groups, eta_squared = len(table), np.nan_to_num(between / (squares.sum(axis=0) - overall))
        if self.numbers and self.numbers.rows > 2 and self.numbers.squares[0] > 0:
            lengths = np.sqrt(self.numbers.squares)
            correlation = np.nan_to_num(self.numbers.scatter[0, 1:] / (lengths[0] * lengths[1:]))
        if eta_squared is None and correlation is None:
            return None
        return Association(label, groups, eta_squared, correlation)


def label_sums(scores: Rows, codes: Array, names: list[str] | None, numbers: Array | None) -> LabelSums:
    """`codes` index `names`, with -1 for a missing label; `numbers` is the label as such, with NaN."""
    groups = moments = None
    weights = np.ones(len(codes)) if scores.weights is None else scores.weights
    if names is not None:
        terms = [np.ones(len(codes)), *scores.values.T, *np.square(scores.values.T)]
        sums = np.array([np.bincount(codes + 1, term * weights, len(names) + 1)[1:] for term in terms]).T
        groups = {name: row for name, row in zip(names, sums, strict=True) if row[0] > 0}
    if numbers is not None:
        both = Rows(np.column_stack([numbers, scores.values]), scores.weights)
        moments = moments_of(both.where(np.isfinite(numbers)), full=True)
    return LabelSums(groups, moments, 0 if names is None else int(np.count_nonzero(codes >= 0)))
