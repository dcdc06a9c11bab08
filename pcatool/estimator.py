"""An exact PCA that stands in for scikit-learn's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse

from pcatool.compute.rows import joined
from pcatool.compute.scatter import Scatter
from pcatool.compute.solve import Solution
from pcatool.compute.sparse import Matrix
from pcatool.compute.steps.chain import name_of
from pcatool.compute.steps.step import GroupStep
from pcatool.workflow.data.array_dataset import ALL_MEMORY, ArrayDataset
from pcatool.workflow.data.summarise import route_of, scatter_of_rows

try:
    from sklearn import decomposition
    from sklearn.exceptions import NotFittedError
    from sklearn.utils import assert_all_finite, check_array
    from sklearn.utils._param_validation import StrOptions
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as missing:
    raise ImportError("pcatool.estimator needs scikit-learn: install pcatool with its sklearn extra") from missing

from pcatool.compute.component_count import likeliest_count
from pcatool.compute.merge_state import state_of_rows, state_of_scatter, summary_of
from pcatool.compute.moments import Moments
from pcatool.compute.projection import Projection, distances
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array
from pcatool.compute.solve import solve
from pcatool.compute.sparse import canonical
from pcatool.compute.spectrum import completed
from pcatool.compute.standard import Standard, check_magnitudes
from pcatool.compute.steps.chain import steps_for
from pcatool.compute.steps.step import Step
from pcatool.errors import PcaError
from pcatool.records import Log
from pcatool.settings import Components, Preparation

_FLOATS = np.dtype(np.float64), np.dtype(np.float32)
_CONSTRAINTS = decomposition.PCA._parameter_constraints
_PAST_A_TIE = 2e-12  # scikit-learn's components must exceed a share, where the command's need only reach it.


class PCA(decomposition.PCA):  # type: ignore[misc]
    """Principal component analysis, with the parameters and attributes of `sklearn.decomposition.PCA`.

    Every answer is exact, so `svd_solver`, `random_state` and the other settings of solvers have no effect.

    Parameters
    ----------
    n_components : int, float, "mle", "auto" or None
        As in scikit-learn. "auto" keeps the components that rise above noise.
    scale : bool
        Whether to divide each feature by its standard deviation, which is then in `scale_`.
    steps : sequence of str
        What `--step` takes, such as ["sum:10000", "log", "dispersed:2000"]. The attributes then describe the
        features that the steps leave, which are in `features_`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_CONSTRAINTS,
        "n_components": [*_CONSTRAINTS["n_components"], StrOptions({"auto"})],
        "scale": ["boolean"],
        "steps": [Sequence],
    }

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        whiten: bool = False,
        scale: bool = False,
        steps: Sequence[str] = (),
        copy: bool = True,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components, self.whiten, self.scale, self.steps = n_components, whiten, scale, steps
        self.copy, self.svd_solver, self.tol, self.iterated_power = copy, svd_solver, tol, iterated_power
        self.n_oversamples, self.power_iteration_normalizer = n_oversamples, power_iteration_normalizer
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.array_api_support = True, False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def fit(self, X: Any, y: object = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        return self._scores(self._fit(X))

    def _fit(self, X: Any) -> ArrayDataset:
        self._validate_params()
        values = self._values(X, reset=True, ensure_min_samples=2)
        components = self._components(min(values.shape))
        table = self._to_learn_from(values)
        with _working_on(table):
            route = route_of(table, components, needs_spectrum=False)
            dataset = table.learned()
            solution = self._solve(dataset, components, scatter_of_rows(dataset, route))
        self._rows_seen = summary_of(solution.problem, solution.spectrum)
        self._seen_with = self._settings
        return dataset

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Add rows. The result is that of `fit` on all the rows so far, however they were split."""
        self._validate_params()
        is_first = not hasattr(self, "_rows_seen")
        earlier = getattr(self, "_rows_seen", None)
        values = self._values(X, reset=is_first)
        if not is_first and earlier is None:
            raise ValueError("fit kept only the leading components of these rows; give them to partial_fit as well")
        if not is_first and self._seen_with != self._settings:
            raise ValueError("n_components, scale and steps must stay as they were for the earlier rows")
        table = self._to_learn_from(values, mergeable=True)
        with _working_on(table):
            route = route_of(table, Components(), exact_sums=True)
            dataset = table.learned()
            moments = scatter_of_rows(dataset, route).moments
            check_magnitudes(moments, dataset.features)
            state = state_of_rows(dataset, moments)
            if isinstance(earlier, Moments):
                earlier = state_of_scatter(earlier)
            if earlier:
                state = earlier.merge(state)
            components = self._components(values.shape[1])
            if state.moments.squares.any():
                self._solve(dataset, components, Scatter.of_merged(state, table.memory))
        self._rows_seen, self._seen_with = state, self._settings
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._scores(self._to_score(X))

    def inverse_transform(self, X: Any) -> Array:
        """The features, as far as the steps can be undone."""
        check_is_fitted(self)
        scores = check_array(X, dtype=list(_FLOATS))
        values = (scores * self._deviations if self.whiten else scores) @ (self.components_ * self._scale)
        values += self.mean_
        return self._recipe_in_use().invert(values)

    def score_samples(self, X: Any) -> Array:
        """Each row's log-likelihood under probabilistic PCA, as a density of what the steps leave."""
        check_is_fitted(self)
        rows = self._to_score(X)
        assert_all_finite(rows.cells)
        with _working_on(rows):
            residuals = self._standard_in_use().apply(joined(rows.blocks()).values)
        axes, variances = self._modelled_spectrum()
        variances = np.maximum(variances, np.finfo(float).eps * variances[0])  # Or the density would be infinite.
        _, within, outside = distances(residuals, axes, variances[: axes.shape[1]])
        constant = np.log(2 * np.pi * variances).sum() + 2 * np.log(self._scale).sum()
        return np.asarray(-(constant + within + outside / variances[-1]) / 2, rows.values.dtype)

    def _modelled_spectrum(self) -> tuple[Array, Array]:
        """The leading axes and all the variances of scikit-learn's `get_covariance`, which counts whitening too."""
        noise = float(self.noise_variance_)
        explained = np.asarray(self.explained_variance_, np.float64)
        signal = np.maximum(explained - noise, 0) * (explained if self.whiten else 1)
        # Components that were set by hand need not be at right angles.
        axes, lengths, _ = np.linalg.svd(self.components_.T * np.sqrt(signal), full_matrices=False)
        return axes, np.pad(lengths**2, (0, len(axes) - len(lengths))) + noise

    def _values(self, X: Any, **checks: Any) -> Matrix:
        is_ready = type(X) is np.ndarray and X.dtype in _FLOATS and X.ndim == 2 and len(X) > 1 and X.size > 0
        # A cell that is not finite shows in the results, which saves a pass.
        kinds = {"dtype": list(_FLOATS), "accept_sparse": "csr", "ensure_all_finite": False}
        values = validate_data(self, X, skip_check_array=is_ready, **kinds, **checks)
        if not checks["reset"] and not hasattr(self, "n_features_in_"):
            self._require_width(values.shape[1])
        return canonical(scipy.sparse.csr_array(values)) if scipy.sparse.issparse(values) else np.asarray(values)

    def _to_learn_from(self, values: Matrix, *, mergeable: bool = False) -> ArrayDataset:
        """scikit-learn's programs set no budget of memory."""
        return ArrayDataset("the array", values, Recipe(self._names()), self._steps(mergeable=mergeable), ALL_MEMORY)

    def _to_score(self, X: Any) -> ArrayDataset:
        return ArrayDataset("the array", self._values(X, reset=False), self._recipe_in_use())

    @property
    def _settings(self) -> tuple[object, ...]:
        return self.n_components, self.scale, tuple(self.steps)

    def _names(self) -> tuple[str, ...]:
        names = getattr(self, "feature_names_in_", None)
        return tuple(map("x{}".format, range(self.n_features_in_)) if names is None else names)

    def _steps(self, *, mergeable: bool = False) -> list[Step]:
        texts = [self.steps] if isinstance(self.steps, str) else self.steps
        steps = steps_for(Preparation(steps=texts)) if texts else []
        for step in steps:
            if step.past_rows or isinstance(step, GroupStep):
                raise ValueError(f"the step {name_of(step)} needs earlier rows or labels; use pcatool.fit")
            if mergeable and step.learns:
                raise ValueError(f"the step {name_of(step)} learns from all the rows at once; use fit")
        return steps

    def _components(self, most: int) -> Components:
        wanted, scale = self.n_components, bool(self.scale)
        if wanted in (None, "mle", "auto"):
            return Components("auto" if wanted == "auto" else "all", scale=scale)
        if isinstance(wanted, Integral) and 0 <= wanted <= most:
            return Components(max(int(wanted), 1), scale=scale)
        if isinstance(wanted, float | np.floating) and 0 < wanted < 1:
            return Components(keep_variance=min(float(wanted) + _PAST_A_TIE, 1), scale=scale)
        raise ValueError(
            f"n_components={wanted!r} must be between 0 and min(n_samples, n_features)={most}, "
            "a share between 0 and 1, 'mle', 'auto' or None"
        )

    def _solve(self, dataset: ArrayDataset, components: Components, scatter: Scatter) -> Solution:
        spec = dataset.fit_spec(components)._replace(name="X", settles_for_rank=True, counts_signal=False)
        solution = solve(scatter, spec, Log())
        model, width, dtype = solution.model, len(dataset.features), dataset.values.dtype
        most, wanted = min(model.rows, width), self.n_components
        if wanted == "mle":
            wanted = likeliest_count(np.pad(model.basis.variances, (0, width - model.k)), model.rows)
        if wanted is None:
            wanted = most
        count = int(wanted) if isinstance(wanted, Integral) else model.k
        if count > width:
            raise ValueError(f"n_components={count} is more than the {width} features that the steps leave")
        # scikit-learn gives as many components as were asked for, even where no variance is left for them.
        axes, variances = completed(model.basis.axes[:, :count], count), np.zeros(count)
        variances[: model.k] = model.basis.variances[:count]
        rest = max(model.discarded + model.basis.variances[count:].sum(), 0) / (most - count) if count < most else 0.0
        self._recipe, self._standard = dataset.recipe, model.standard
        self.features_ = np.array(dataset.features, object)
        self.n_components_, self.n_samples_, self.n_samples_seen_ = count, model.rows, model.rows
        self.components_ = np.ascontiguousarray(axes.T, dtype)
        self.explained_variance_ = variances.astype(dtype)
        self.noise_variance_ = dtype.type(rest)
        self.explained_variance_ratio_ = (variances / model.total_variance).astype(dtype)
        self.singular_values_ = np.sqrt(variances * scatter.moments.divisor).astype(dtype)
        self.mean_ = model.standard.mean.astype(dtype)
        self.scale_ = model.standard.scale.astype(dtype)
        return solution

    @property
    def _deviations(self) -> Array:
        """A component without variance is not blown up by whitening."""
        return np.sqrt(np.where(self.explained_variance_ > 0, self.explained_variance_, 1))

    # Results follow from the public attributes. Programs change them, or set them in place of a fit.

    @property
    def _scale(self) -> Array:
        if hasattr(self, "scale_") or self.scale:
            return np.asarray(self.scale_)
        return np.ones(self.components_.shape[1], self.components_.dtype)

    def _require_width(self, width: int) -> None:
        if width != (expected := self.components_.shape[1]):
            raise ValueError(f"X has {width} features, but PCA is expecting {expected} features as input.")

    def _recipe_in_use(self) -> Recipe:
        if hasattr(self, "_recipe"):
            return self._recipe
        if self.steps:
            raise NotFittedError("steps need a call of fit; setting the attributes is not enough")
        return Recipe(())

    def _standard_in_use(self) -> Standard:
        """The fitted one while the attributes agree with it, since they may have fewer digits."""
        mean, scale = np.asarray(self.mean_), self._scale
        fitted: Standard | None = getattr(self, "_standard", None)
        if fitted and _rounds_to(fitted.mean, mean) and _rounds_to(fitted.scale, scale):
            return fitted
        width = self.components_.shape[1]
        mean = np.broadcast_to(mean, width).astype(np.float64)
        scale = np.broadcast_to(scale, width).astype(np.float64)
        return Standard(True, "sd", mean, scale, np.zeros(width))

    def _scores(self, rows: ArrayDataset) -> Array:
        standard = self._standard_in_use()
        axes = self.components_.T.astype(np.float64)
        variances = getattr(self, "explained_variance_", ())
        if len(variances) != axes.shape[1]:
            variances = np.zeros(axes.shape[1])
        forward = axes / standard.scale[:, None] / (self._deviations if self.whiten else 1)
        with _working_on(rows):
            scores = rows.scores(Projection(standard, forward, axes, np.asarray(variances)))
        if not np.isfinite(scores[:, :1].sum()):
            assert_all_finite(rows.cells)
        return scores


def _rounds_to(exact: Array, attribute: Array) -> bool:
    return attribute.dtype in _FLOATS and np.array_equal(exact.astype(attribute.dtype), attribute)


@contextmanager
def _working_on(rows: ArrayDataset) -> Iterator[None]:
    """Failures are ValueErrors, as scikit-learn's programs expect, and in its words if a cell is not finite."""
    if rows.steps or rows.planned:  # Steps could hide such a cell.
        assert_all_finite(rows.cells, input_name="X")
    try:
        with rows.without_idle_threads(), rows.naming_all_unfit_samples():
            yield
    except PcaError as error:
        assert_all_finite(rows.cells, input_name="X")
        raise ValueError("; ".join(filter(None, [error.message, error.hint]))) from None
