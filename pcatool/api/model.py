"""A fitted model, as Python programs use it."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from pcatool.api.jobs import Names, Options, job_for, result_of
from pcatool.compute.model import Model
from pcatool.compute.moments import LARGEST_VALUE
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.steps.step import labels_of
from pcatool.io.formats.dataframes import Data, Row, as_table, data_frame, floats_in, go_by_position
from pcatool.io.models.file import SavedModel, load_model, model_bytes
from pcatool.io.output.catalogue import require_model_name
from pcatool.io.output.publication import Publication
from pcatool.report.figures.options import Figure
from pcatool.report.outcome import preparation_of
from pcatool.settings import LimitsKind, LoadingsKind, MissingPolicy, Monitoring, Scoring, require_choice
from pcatool.wording import counted
from pcatool.workflow.data.array_dataset import ArrayDataset
from pcatool.workflow.jobs import reconstruct as reconstruct_job
from pcatool.workflow.jobs import transform as transform_job
from pcatool.workflow.outputs.associations import associations_frame
from pcatool.workflow.outputs.model_files import loadings_frame, table_frame, variance_frame
from pcatool.workflow.outputs.sinks import MemorySink, Sink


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
        """With the limits worked out, so that it holds no rows."""
        return {"_model": self._model, "_monitor": self._saved.monitor, "set_aside": self.set_aside}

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
        with job_for(data, options, model=self._model, columns=columns) as job:
            scoring = Scoring(diagnostics=diagnostics)
            outcome = transform_job.transform(job.request, self._model, job.executor, sink, job.log, missing, scoring)
        return result_of(data, job, sink, outcome)

    @cached_property
    def _columns(self) -> pd.Index[str] | None:
        """Of the scores; None if even plain numbers need reading by the model's rules."""
        read_spec = self._model.read_spec
        steps = self._model.recipe.without_filling().steps
        if (
            read_spec.transpose
            or read_spec.matrix
            or read_spec.na_values
            or self._model.cut_points
            or any(step.past_rows for step in steps)
            or labels_of(steps)
        ):
            return None
        return pd.Index(self._model.basis.names)

    def _plain_scores(self, data: Data) -> pd.DataFrame | None:
        """Where `data` is just the model's columns, with a number in every cell."""
        model, recipe, index = self._model, self._model.recipe, None
        if isinstance(data, pd.DataFrame):
            index = data.index
            has_columns = tuple(map(str, data.columns.tolist())) == recipe.inputs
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

    def associations(
        self, data: Data, *, missing: MissingPolicy | None = None, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """What `--associations` writes, by label, component and statistic."""
        require_choice("missing", missing, MissingPolicy)
        model, figure = self._model, Figure(tests_labels=True)
        with job_for(data, options, model=model) as job:
            outcome = transform_job.transform(
                job.request, model, job.executor, Sink(), job.log, missing, Scoring(), figure=figure
            )
        return data_frame([associations_frame(outcome.sample, model)]).set_index(["label", "component", "statistic"])

    def reconstruct(self, scores: Data, **options: Unpack[Options]) -> pd.DataFrame:
        """Scores in the original columns and units."""
        sink = MemorySink()
        with job_for(scores, options, names=self._model.basis.names) as job:
            outcome = reconstruct_job.reconstruct(job.request, self._model, job.executor, sink, job.log)
        return result_of(scores, job, sink, outcome)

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
        with job_for(data, options, model=self._model, columns=columns, by_labels=persist > 1) as job:
            alarms = find_outliers(job.request, self._saved, monitoring, job.executor, sink, job.log)
        result = result_of(data, job, sink, alarms.outcome)
        result.attrs["limits"] = alarms.limits.stated
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that the command reads."""
        require_model_name(os.fspath(path))
        with Publication([]) as publication:
            publication.add("path", os.fspath(path)).write(model_bytes(*self._saved))
            publication.commit()


def load(path: str | os.PathLike[str]) -> PCA:
    """Open a model file, whether the command or `save` wrote it."""
    return PCA(*load_model(os.fspath(path)))
