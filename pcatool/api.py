"""The Python interface: the command's own code, with DataFrames in and out."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import fields
from functools import cached_property
from typing import Any, Literal, TypedDict, TypeVar, Unpack

import numpy as np
import pandas as pd

from pcatool.compute.interpret import aligned
from pcatool.compute.model import Model
from pcatool.compute.moments import LARGEST_VALUE
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.recipe import Recipe
from pcatool.compute.steps.step import labels_of
from pcatool.errors import PcaError, PcaWarning
from pcatool.io.columns.layout import guessed_layout
from pcatool.io.formats.dataframes import (
    Data,
    Row,
    as_table,
    data_frame,
    floats_in,
    go_by_position,
    index_label,
    sources_of,
    with_index_as_label,
)
from pcatool.io.models.file import SavedModel, load_model, model_bytes
from pcatool.io.names import default_name
from pcatool.io.output.catalogue import require_model_name
from pcatool.io.output.publication import Publication
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Log
from pcatool.report.outcome import Outcome, preparation_of
from pcatool.settings import (
    Components,
    LimitsKind,
    LoadingsKind,
    MissingPolicy,
    Monitoring,
    Normalization,
    Preparation,
    Quotes,
    Reading,
    Running,
    ScaleBy,
    Scoring,
    Selection,
    SolverName,
    WeightsKind,
    require,
    require_choice,
    require_mergeable,
)
from pcatool.wording import counted
from pcatool.workflow.data.array_dataset import ArrayDataset
from pcatool.workflow.data.request import Join, Request
from pcatool.workflow.jobs import fit as fit_job
from pcatool.workflow.jobs import reconstruct as reconstruct_job
from pcatool.workflow.jobs import transform as transform_job
from pcatool.workflow.outputs.model_files import loadings_frame, table_frame, variance_frame
from pcatool.workflow.outputs.sinks import MemorySink
from pcatool.workflow.run.executor import Executor

Settings = TypeVar("Settings", Reading, Running, Selection)
Names = str | Sequence[str]
_UNPREPARED = Preparation(steps=[], categorical=[])


class Options(TypedDict, total=False):
    """What every function that reads data takes, named as on the command line."""

    exclude: Names
    label: Names
    drop_rows: Names
    metadata: Data
    metadata_key: str
    delimiter: str
    header: bool
    header_rows: int
    skip_rows: int
    skip_footer: int
    decimal: str
    thousands: str
    quotes: Quotes
    ignore_suffix: bool
    encoding: str
    na_values: str | float | Sequence[str | float]
    sheet: str
    raw_text: bool
    jobs: int
    memory: int | str


class PCA:
    """A fitted model. `fit` and `load` make one."""

    def __init__(self, model: Model, monitor: Monitor | Callable[[], Monitor]) -> None:
        self._model, self._monitor = model, monitor
        self.set_aside: list[int] = []  # The positions of the first 1,000 rows that `fit(robust=True)` left out.

    @property
    def _saved(self) -> SavedModel:
        """The limits are worked out when they are first needed."""
        if callable(self._monitor):
            self._monitor = self._monitor()
        return SavedModel(self._model, self._monitor)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "_model": self._model,
            "_monitor": self._saved.monitor,
            "set_aside": self.set_aside,
        }  # Without any rows.

    def __repr__(self) -> str:
        model = self._model
        return (
            f"<PCA: {counted(model.k, 'component')} of {counted(len(model.features), 'feature')}, "
            f"{model.ratios.sum():.1%} of the variance; {', '.join(preparation_of(model))}>"
        )

    @property
    def features(self) -> list[str]:
        return list(self._model.features)

    @property
    def loadings(self) -> pd.DataFrame:
        """One row per feature, one column per component."""
        return self.loadings_as(None)

    def loadings_as(self, kind: LoadingsKind | None) -> pd.DataFrame:
        require_choice("kind", kind, LoadingsKind)
        return data_frame([loadings_frame(self._model, kind)]).set_index("feature")

    @property
    def variance(self) -> pd.DataFrame:
        """One row per component: `variance`, `ratio` and `cumulative`."""
        return data_frame([variance_frame(self._model)]).set_index("component")

    def table(self, cutoff: float = 0) -> pd.DataFrame:
        """What `--table` writes."""
        return data_frame([table_frame(self._model, cutoff)]).set_index("feature")

    def transform(
        self,
        data: Data | Row | Sequence[Row],
        *,
        missing: MissingPolicy | None = None,
        diagnostics: bool = False,
        columns: Names | None = None,
        **options: Unpack[Options],
    ) -> pd.DataFrame:
        """The label columns, then the scores."""
        require_choice("missing", missing, MissingPolicy)
        data, sink = as_table(data, self._model.recipe.inputs), MemorySink()
        if not (diagnostics or options or columns) and (scores := self._plain_scores(data)) is not None:
            return scores
        with self._job(data, options, columns) as (request, executor, log):
            scoring = Scoring(diagnostics=diagnostics)
            outcome = transform_job.transform(request, self._model, executor, sink, log, missing, scoring)
        return _result(data, options, sink, outcome, self._model.read_spec.transpose)

    def _job(
        self, data: Data, options: Options, columns: Names | None
    ) -> AbstractContextManager[tuple[Request, Executor, Log]]:
        return _job(data, options, self._model.recipe.inputs, self._model.read_spec.transpose, columns)

    @cached_property
    def _columns(self) -> "pd.Index[str] | None":
        """Of the scores; None if even plain numbers need reading by the model's rules."""
        read_spec, steps = self._model.read_spec, self._model.recipe.without_filling().steps
        if (
            read_spec.transpose
            or read_spec.matrix
            or read_spec.na_values
            or any(step.past_rows for step in steps)
            or labels_of(steps)
        ):
            return None
        return pd.Index(self._model.basis.names)

    def _plain_scores(self, data: Data) -> pd.DataFrame | None:
        """Where `data` is just the model's columns, with a number in every cell."""
        model, recipe, index = self._model, self._model.recipe, None
        if isinstance(data, pd.DataFrame):
            index, has_columns = data.index, tuple(map(str, data.columns.tolist())) == recipe.inputs
        else:
            has_columns = getattr(data, "shape", ())[1:] == (len(recipe.inputs),) and go_by_position(recipe.inputs)
        if not has_columns or self._columns is None or (values := floats_in(data)) is None:
            return None
        if recipe.steps and (values.dtype == np.float32 or not np.isfinite(values).all()):
            return None
        scores = ArrayDataset("the array", values, recipe).scores(model.projection)
        if not np.abs(scores[:, 0]).max() < np.float64(LARGEST_VALUE):
            return None
        return pd.DataFrame(scores, index, self._columns.view(), copy=False)

    def reconstruct(self, scores: Data, **options: Unpack[Options]) -> pd.DataFrame:
        """Scores in the original columns and units."""
        sink = MemorySink()
        with _job(scores, options, self._model.basis.names) as (request, executor, log):
            outcome = reconstruct_job.reconstruct(request, self._model, executor, sink, log)
        return _result(scores, options, sink, outcome, False)

    def outliers(
        self,
        data: Data | Row | Sequence[Row],
        *,
        confidence: float = 0.99,
        limits: LimitsKind = "calibrated",
        missing: MissingPolicy | None = None,
        persist: int = 1,
        columns: Names | None = None,
        **options: Unpack[Options],
    ) -> pd.DataFrame:
        """The label columns, then `t2`, `q`, `outlier`, `blame`, often `hawkins`; limits in `.attrs["limits"]`."""
        from pcatool.workflow.jobs.outliers import find_outliers  # It loads scipy.

        monitoring, sink = Monitoring(confidence, limits, missing, persist), MemorySink()
        data = as_table(data, self._model.recipe.inputs)
        with self._job(data, options, columns) as (request, executor, log):
            alarms = find_outliers(request, self._saved, monitoring, executor, sink, log)
        result = _result(data, options, sink, alarms.outcome, self._model.read_spec.transpose)
        result.attrs["limits"] = alarms.limits.stated
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that the command reads."""
        require_model_name(os.fspath(path))
        with Publication([]) as publication:
            publication.add("path", os.fspath(path)).write(model_bytes(*self._saved))
            publication.commit()


def _result(data: Data, options: Options, sink: MemorySink, outcome: Outcome, transposed: bool) -> pd.DataFrame:
    """On the index of `data`, if its rows are the result's."""
    if transposed or not isinstance(data, pd.DataFrame):
        return data_frame(sink.frames)
    kept = np.delete(np.arange(len(data)), outcome.dropped_at)
    result = data_frame(sink.frames, data if len(kept) == len(data) else data.iloc[kept])
    added = index_label(data) if _needs_index(options) else None
    return result.drop(columns=added, errors="ignore") if added else result


def _needs_index(options: Options) -> bool:
    return options.get("metadata") is not None or "drop_rows" in options


def fit(
    data: Data,
    k: int | Literal["all", "auto"] | None = None,
    *,
    keep_variance: float | None = None,
    scale: bool | None = None,
    scale_by: ScaleBy | None = None,
    center: bool = True,
    whiten: bool = False,
    rotate: str | None = None,
    solver: SolverName = "auto",
    robust: bool = False,
    align_to: PCA | None = None,
    columns: Names | None = None,
    missing: MissingPolicy = "drop",
    weights: str | None = None,
    weights_are: WeightsKind | None = None,
    transpose: bool = False,
    normalize: Normalization | None = None,
    log: bool = False,
    steps: Names = (),
    top_features: int | None = None,
    categorical: Names = (),
    matrix: int | None = None,
    mergeable: bool = False,
    **options: Unpack[Options],
) -> PCA:
    """Learn the components of a DataFrame, Arrow table, numpy array, or of one or more files."""
    require_choice("solver", solver, SolverName)
    if not isinstance(weights, str | None) or not isinstance(align_to, PCA | None):
        raise TypeError("weights must be the name of a column, and align_to a model from fit or load")
    require(columns is None or len(columns), "columns is empty", "name the features, or leave it out")
    preparation = Preparation(
        missing,
        weights,
        transpose,
        normalize,
        log,
        top_features,
        _texts(steps),
        _texts(categorical),
        matrix,
        weights_are,
    )
    components = Components(k, keep_variance, scale, center, whiten, rotate, scale_by)
    if mergeable:
        require_mergeable(preparation, components)
    plan = fit_job.FitPlan(components, preparation, solver, mergeable, robust)
    is_bare = preparation == _UNPREPARED and not (options or mergeable) and columns is None
    if is_bare and (array := _bare_numbers(data, run_log := Log())):
        with array.without_idle_threads():
            fitted = fit_job.fit(array, plan, run_log)
        _warn(run_log, 2)
    else:
        with (
            _job(data, options, transpose=transpose, columns=columns) as (request, executor, run_log),
            fit_job.opened_for(request, plan, executor, run_log) as table,
        ):
            fitted = fit_job.fit(table, plan, run_log)
    assert fitted.learner is not None
    pca = PCA(aligned(fitted.model, align_to._model if align_to else None)[0], fitted.learner)
    if aside := fitted.outcome.aside:
        pca.set_aside = [number - 1 for number in aside.numbers]
    return pca


def _bare_numbers(data: Data, log: Log) -> ArrayDataset | None:
    """If every column is a feature, and every cell a number."""
    if (values := floats_in(data)) is None:
        return None
    name, features = "the array", tuple(map(default_name, range(values.shape[1])))
    if isinstance(data, pd.DataFrame):  # Its names may show columns to be ids.
        inputs = Inputs(sources_of(data, Reading()), Reading())
        with suppress(PcaError):
            name, features = inputs.name, guessed_layout(inputs, Selection(), log).features
        if features != tuple(inputs.first.names):
            return None
    array = ArrayDataset(name, values, Recipe(features))
    return array if array.passes_inspection(log) else None


def _warn(log: Log, depth: int) -> None:
    for warning in log.warnings:
        warnings.warn(warning, PcaWarning, stacklevel=depth + 1)


def load(path: str | os.PathLike[str]) -> PCA:
    """Open a model file, whether the command or `save` wrote it."""
    return PCA(*load_model(os.fspath(path)))


@contextmanager
def _job(
    data: Data, options: Options, names: Sequence[str] = (), transpose: bool = False, columns: Names | None = None
) -> Iterator[tuple[Request, Executor, Log]]:
    """`names` are those that the columns of a bare array are taken to have."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    given = {**options, "columns": columns}
    reading, log = _settings(Reading, given), Log()
    metadata = None
    if (table := options.get("metadata")) is not None:
        metadata = Join(sources_of(table, Reading(), index_is_label=True)[0], options.get("metadata_key"))
    require(metadata or options.get("metadata_key") is None, "metadata_key needs metadata")
    if _needs_index(options) and not transpose:
        data = with_index_as_label(data)
    sources = sources_of(data, reading, () if transpose else names, index_is_label=transpose)
    with closing(Executor(_settings(Running, given))) as executor:
        yield Request(sources, reading, _settings(Selection, given), metadata), executor, log
    _warn(log, 4)


def _settings(group: type[Settings], given: dict[str, Any]) -> Settings:
    chosen: dict[str, Any] = {}
    for field in fields(group):
        if (value := given.get(field.name)) is not None:
            chosen[field.name] = _texts(value) if field.default == () else value
    return group(**chosen)


def _texts(value: Any) -> list[str]:
    return [str(item) for item in ([value] if np.isscalar(value) else value)]
