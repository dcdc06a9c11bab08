"""From a fit to all that `pcatool fit` writes."""

from functools import partial
from typing import NamedTuple

from pcatool.records import Log
from pcatool.report.figures.options import Figure
from pcatool.report.outcome import Outcome
from pcatool.settings import Monitoring, Scoring
from pcatool.workflow.data.grouping import Grouping
from pcatool.workflow.data.table_dataset import TableDataset
from pcatool.workflow.jobs.by_group import fit_groups
from pcatool.workflow.jobs.fit import FitPlan, Fitted
from pcatool.workflow.jobs.transform import score
from pcatool.workflow.outputs.associations import associations_frame
from pcatool.workflow.outputs.chart_rows import ChartSampler
from pcatool.workflow.outputs.figures import PictureFile
from pcatool.workflow.outputs.model_files import ModelFiles
from pcatool.workflow.outputs.sinks import FileSink, Sink


class FitOutputs(NamedTuple):
    scores: Sink
    scoring: Scoring
    associations: FileSink | None
    report: PictureFile | None
    model_files: ModelFiles
    color_by: str | None

    @property
    def figure(self) -> Figure:
        is_page = bool(self.report and self.report.is_page)
        return Figure(color_by=self.color_by, is_page=is_page, tests_labels=bool(self.associations))

    def write(self, table: TableDataset, fitted: Fitted, grouping: Grouping | None, plan: FitPlan, log: Log) -> Outcome:
        """With what writing has found of the rows or the groups."""
        outcome = self._of_groups(fitted, grouping, plan, log) if grouping else self._of_whole(table, fitted, plan, log)
        if self.associations:
            self.associations.write_frame(associations_frame(outcome.sample, fitted.model))
        if self.report:
            self.report.write(outcome, fitted.model, log)
        return outcome

    def _of_whole(self, table: TableDataset, fitted: Fitted, plan: FitPlan, log: Log) -> Outcome:
        model = fitted.model
        monitor = fitted.learn_monitor() if plan.monitors else None
        judge = sample = None
        if self.report and monitor:
            from pcatool.compute.outliers.limits import judge_for  # It loads scipy.

            judge = judge_for(model, monitor, Monitoring())
        sampler = ChartSampler(model, table, self.figure, judge) if plan.draws_rows else None
        if plan.writes_rows or sampler:
            sample = score(fitted.dataset, model, self.scoring, self.scores, log, sampler)[1]
        self.model_files.write(model, monitor)
        return fitted.outcome._replace(sample=sample)

    def _of_groups(self, fitted: Fitted, grouping: Grouping, plan: FitPlan, log: Log) -> Outcome:
        save = partial(self.model_files.save_group, grouping.name)
        groups = fit_groups(fitted.dataset, fitted.model, grouping, plan, log, save)
        if plan.writes_rows:
            score(fitted.dataset, fitted.model, self.scoring, self.scores, log, scorer=groups.scorer())
        self.model_files.write_groups(grouping.name, groups.models)
        return fitted.outcome._replace(groups=groups.told)
