"""A fitted model, and the projection to and from its components."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcatool.compute.merge_state import History
from pcatool.compute.moments import single_products_pay
from pcatool.compute.recipe import Steps
from pcatool.compute.rows import Array
from pcatool.compute.standard import Standard
from pcatool.compute.steps.filling import Imputer, factors_of, mean_imputer
from pcatool.errors import PcaError
from pcatool.records import Column, Notation
from pcatool.settings import MissingPolicy


class Intake(NamedTuple):
    """How the fitted table was read, so that later tables are read alike."""

    others: tuple[Column, ...] = ()  # Labels and ignored columns.
    na_values: tuple[str, ...] = ()
    missing: MissingPolicy = "drop"
    weights: str | None = None
    transpose: bool = False
    notation: Notation | None = None
    ignore_suffix: bool = False


class Spread(NamedTuple):
    """A statistic's distribution, as far as its limit needs it."""

    mean: float
    variance: float


class Calibration(NamedTuple):
    """T² and Q on reference rows that were held out of the fit."""

    t2: Spread
    q: Spread


class _Projector(NamedTuple):
    """Scores are (rows − before) @ weights + after. Centring afterwards, where that is exact, saves a copy."""

    before: Array | None
    weights: Array
    after: Array


@dataclass(frozen=True)
class Model:
    intake: Intake
    steps: Steps
    standard: Standard
    rows: int
    weight: float  # The n of the statistics: the row count, or the sum of the weights over their unit.
    weight_unit: float
    solver: str
    axes: Array  # features × k, orthonormal
    spectrum: Array  # The k kept variances, then as many more as the solver found.
    discarded: tuple[float, float, float]  # Sums of the discarded variances, their squares and cubes.
    signal: int | None = None  # How many components rise above noise; None without the whole spectrum.
    whiten: bool = False
    rotation: Array | None = None
    imputer: Imputer | None = None
    calibration: Calibration | None = None
    history: History | None = None

    @cached_property
    def features(self) -> tuple[str, ...]:
        return self.steps.features

    @property
    def k(self) -> int:
        return int(self.axes.shape[1])

    @property
    def names(self) -> list[str]:
        return [f"{'PC' if self.rotation is None else 'RC'}{number + 1}" for number in range(self.k)]

    @property
    def variances(self) -> Array:
        """Of the principal axes, before any rotation."""
        return self.spectrum[: self.k]

    @property
    def explained(self) -> Array:
        """Of the components as users get them."""
        return self.variances if self.rotation is None else self.variances @ self.rotation**2

    @property
    def total_variance(self) -> float:
        return float(self.standard.variance.sum())

    @property
    def ratios(self) -> Array:
        return self.explained / self.total_variance

    @property
    def score_deviations(self) -> Array:
        return np.ones(self.k) if self.whiten else np.sqrt(self.explained)

    @cached_property
    def scaled_loadings(self) -> Array:
        """Each standard feature's covariance with each component taken at unit variance."""
        loadings: Array = self.axes * np.sqrt(self.variances)
        return loadings if self.rotation is None else loadings @ self.rotation

    @cached_property
    def _projection(self) -> Array:
        weights = self.axes / self.standard.scale[:, None]
        if self.rotation is not None:
            weights = (weights / np.sqrt(self.variances)) @ self.rotation * self.score_deviations
        elif self.whiten:
            weights = weights / np.sqrt(self.variances)
        return np.ascontiguousarray(weights)

    def _projector(self, dtype: type, deviations: float) -> _Projector:
        center = self.standard.center
        before: Array | None = None if self.standard.is_near_origin(deviations) else center.astype(dtype)
        after = (-center if before is None else before - center) @ self._projection
        return _Projector(before, self._projection.astype(dtype), after.astype(dtype))

    @cached_property
    def _double_projector(self) -> _Projector:
        return self._projector(np.float64, 30)

    @cached_property
    def _single_projector(self) -> _Projector:
        """In float32 only where its rounding is far below every score."""
        mixed_in = self.standard.variance @ self.axes**2
        extreme = np.abs(np.log10(self.standard.scale)).max() > 20
        if not single_products_pay(len(self.axes)) or extreme or (mixed_in > 100 * self.variances).any():
            return self._double_projector
        return self._projector(np.float32, 1)

    @np.errstate(invalid="ignore")  # Some files mark missing cells with a NaN that signals.
    def project(self, values: Array) -> Array:
        """Scores of prepared rows; a row with a missing cell gets none."""
        before, weights, after = self._single_projector if values.dtype == np.float32 else self._double_projector
        scores: Array = (values if before is None else values - before) @ weights
        scores += after
        return scores

    def reconstruct(self, scores: Array) -> Array:
        back = (self.scaled_loadings / self.score_deviations).T * self.standard.scale
        values = scores @ back
        values += self.standard.center
        if self.steps.log and (values > 1023).any():
            raise PcaError("a score is too large to be one of this model's", "check that the scores and model match")
        return self.steps.undo_log(values)

    @cached_property
    def _implied_imputer(self) -> Imputer:
        """For a model that learned none: the components, with equal noise in every other direction."""
        free = int(self.standard.active.sum()) - self.k
        noise = self.discarded[0] / free if free > 0 else self.variances[-1]
        factors = factors_of(self.variances, self.axes, max(noise, 1e-12 * self.variances[0]))
        return Imputer(self.standard.center, self.standard.scale, factors)

    def imputer_for(self, missing: MissingPolicy) -> Imputer | None:
        if missing == "impute":
            return self.imputer if self.intake.missing == "impute" else self._implied_imputer
        if missing == "mean":
            return self.imputer if self.intake.missing == "mean" else mean_imputer(self.standard.mean)
        return None
