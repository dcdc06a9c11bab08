"""A fitted model, and the projection to and from its components."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from pcatool.compute.adequacy import Adequacy
from pcatool.compute.basis import Basis
from pcatool.compute.merge_state import MergeState
from pcatool.compute.projection import Projection
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array
from pcatool.compute.standard import Standard
from pcatool.compute.steps.groups import Groups
from pcatool.errors import PcaError
from pcatool.records import Column, Notation
from pcatool.settings import MissingPolicy


class ReadSpec(NamedTuple):
    """How the fitted table was read, so that later tables are read alike."""

    others: tuple[Column, ...] = ()  # Labels and ignored columns.
    na_values: tuple[str, ...] = ()
    missing: MissingPolicy = "drop"
    weights: str | None = None
    transpose: bool = False
    notation: Notation | None = None
    ignore_suffix: bool = False
    matrix: bool = False  # Whether it was a covariance matrix, which says nothing of the means.
    sample_column: str | None = None  # The one that was read from each sample's file, where those have several.
    alleles: tuple[str, ...] = ()  # The one that each input counts, where a table of genotypes has them in a column.
    time: tuple[str, ...] = ()  # These three are the columns that their options named.
    within: tuple[str, ...] = ()
    pivot: tuple[str, ...] = ()
    levels: Mapping[str, tuple[str, ...]] = {}  # The ordered answers of each column that has words for numbers.
    descriptions: Mapping[str, str] = {}  # What a file of SPSS, Stata or SAS calls its variables in full.


NoiseRule = Literal["floor", "chance", "rest"]


class Noise(NamedTuple):
    """The variance that a component must pass to be worth keeping, and the rule that set it."""

    level: float
    rule: NoiseRule


@dataclass(frozen=True)
class Model:
    read_spec: ReadSpec
    recipe: Recipe
    standard: Standard
    basis: Basis
    rows: int
    weight: float  # The n of the statistics: the row count, or the sum of the weights over their unit.
    weight_unit: float
    solver: str
    spectrum: Array  # The k kept variances, then as many more as the solver found.
    discarded: float  # The variance outside the kept components.
    signal: int | None  # How many components rise above noise; None without the whole spectrum.
    noise: Noise | None
    adequacy: Adequacy | None
    merge_state: MergeState | None
    set_aside: int | None  # How many rows a robust fit left out; None for a plain one.
    orient: tuple[str, ...] = ()  # The feature that was to load positively on each component; empty for none.
    cut_points: tuple[float, ...] = ()  # The highest score in each quantile of the first component, but the last.

    @property
    def features(self) -> tuple[str, ...]:
        return self.recipe.features

    @property
    def noun(self) -> str:
        """What users call its rows."""
        return "sample" if self.read_spec.transpose else "row"

    @property
    def k(self) -> int:
        return len(self.basis.variances)

    @property
    def total_variance(self) -> float:
        return float(self.standard.variance.sum())

    @property
    def ratios(self) -> Array:
        return self.basis.explained / self.total_variance

    def require_means(self) -> None:
        if self.read_spec.matrix:
            raise PcaError(
                "the model comes from --matrix, so it lacks the means that rows need", "fit the rows themselves"
            )

    @cached_property
    def projection(self) -> Projection:
        return Projection(self.standard, self.basis.forward, self.basis.axes, self.basis.variances)

    def past_ties(self, cuts: Array, precision: np.dtype) -> Array:
        """Just above these scores. Equal rows must stay together, though their scores can differ in the last digits."""
        slack = 1e-5 if precision == np.float32 else 1e-10
        return cuts + slack * float(self.basis.deviations[0])

    def quantiles(self, scores: Array) -> Array:
        """From 1 up."""
        return np.searchsorted(self.past_ties(np.array(self.cut_points), scores.dtype), scores[:, 0]) + 1

    def reconstruct(self, scores: Array) -> tuple[Array, list[Groups]]:
        """The numeric columns, as far as the steps can be undone, and the categorical ones."""
        values = scores @ ((self.basis.pattern / self.basis.deviations).T * self.standard.scale)
        values += self.standard.center
        if (rows := self.recipe.invert(values)) is not values and np.isinf(rows).any():
            raise PcaError("a score is too large to be one of this model's", "check that the scores and model match")
        return rows, self.recipe.indicators.likeliest(values) if self.recipe.indicators else []

    def recipe_for(self, missing: MissingPolicy) -> Recipe:
        """With missing cells treated so."""
        if missing == self.read_spec.missing:
            return self.recipe
        if missing in ("drop", "error", "pairwise"):
            return self.recipe.without_filling()
        from pcatool.compute.steps.imputer import Imputer, factors_of, mean_imputer

        if missing == "mean":
            return self.recipe.without_filling().then(mean_imputer(self.standard.mean))
        # Where none was learned, the components serve, with equal noise in every other direction.
        variances, free = self.basis.variances, int(self.standard.active.sum()) - self.k
        noise = max(self.discarded / free if free > 0 else variances[-1], 1e-12 * variances[0])
        imputer = Imputer(self.standard.center, self.standard.scale, factors_of(variances, self.basis.axes, noise))
        return self.recipe.without_filling().then(imputer)
