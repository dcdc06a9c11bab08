"""The models of a table's groups."""

from collections.abc import Iterator, Mapping
from typing import Unpack

import pandas as pd

from pcatool.api.jobs import Options, job_for, result_of
from pcatool.api.model import PCA
from pcatool.io.formats.dataframes import Data, data_frame
from pcatool.settings import Scoring
from pcatool.workflow.jobs.by_group import GroupModels
from pcatool.workflow.jobs.transform import transform
from pcatool.workflow.outputs.model_files import by_group, loadings_frame, variance_frame
from pcatool.workflow.outputs.sinks import MemorySink


class GroupedPCA(Mapping[str, PCA]):
    """Each group's model, by the group's name. `fit(by=…)` makes one."""

    def __init__(self, whole: PCA, groups: GroupModels, members: dict[str, PCA]) -> None:
        self.whole, self._groups, self._members = whole, groups, members

    def __getitem__(self, group: str) -> PCA:
        return self._members[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    @property
    def loadings(self) -> pd.DataFrame:
        """One row per group and feature."""
        frame = by_group(self._groups.grouping.name, self._groups.models, lambda model: loadings_frame(model, None))
        return data_frame([frame]).set_index(list(frame.names[:2]))

    @property
    def variance(self) -> pd.DataFrame:
        """One row per group and component. `turned` is in degrees from the whole table's component."""
        frame = by_group(self._groups.grouping.name, self._groups.models, variance_frame)
        turns = [turn for group in self._groups.facts for turn in group.turns]
        return data_frame([frame]).set_index(list(frame.names[:2])).assign(turned=turns)

    def transform(self, data: Data, **options: Unpack[Options]) -> pd.DataFrame:
        """Each row's scores on its own group's components. They are empty for a group without a model."""
        model, sink = self.whole._model, MemorySink()
        with job_for(data, options, model=model, by_labels=True) as job:
            outcome = transform(job.request, model, job.executor, sink, job.log, None, Scoring(), groups=self._groups)
        return result_of(data, job, sink, outcome)
