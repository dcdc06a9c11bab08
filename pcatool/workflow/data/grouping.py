"""The groups of --by: a label's values, or the days, weeks, months, quarters or years of its dates."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from pcatool.compute.steps.groups import MISSING, Groups
from pcatool.errors import PcaError
from pcatool.io.columns.clocks import named_clock
from pcatool.io.notation import NumberStyle
from pcatool.io.stream.blocks import Block
from pcatool.io.times import DAY, Calendar
from pcatool.wording import quoted
from pcatool.workflow.data.categories import groups_in
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.data.table_dataset import TableDataset
from pcatool.workflow.data.time_order import cells_of, label_names

PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: f"{day.year}-{day.month:02}",
    "quarter": lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    "year": lambda day: str(day.year),
}


class Grouping(NamedTuple):
    label: str
    period: str  # Empty for the label's own values.
    calendar: Calendar | None
    labels: Labels
    style: NumberStyle

    @property
    def name(self) -> str:
        return self.period or self.label

    @property
    def by(self) -> str:
        return f"{self.label}:{self.period}" if self.period else self.label

    def of(self, block: Block) -> Groups:
        cells = self.labels.of(block)[self.labels.names.index(self.label)]
        if self.calendar is None:
            return groups_in(cells, self.style)
        times, is_bad = self.calendar.times(cells, self.style, local=True)
        for row in np.flatnonzero(is_bad if block.broken is None else is_bad & ~block.broken)[:1].tolist():
            place = f"{block.row_origin.table}, {block.row_origin.places.of([row])}, column {quoted(self.label)}"
            raise PcaError(f"{place}: {quoted(str(cells[row]))} is no date like the others", "mend it")
        is_dated = ~np.isnan(times)
        days, which = np.unique(times[is_dated] // DAY, return_inverse=True)
        names = [PERIODS[self.period](date(1970, 1, 1) + timedelta(day)) for day in days.tolist()]
        levels, of_day = np.unique(names, return_inverse=True)
        codes = np.full(len(times), MISSING)
        codes[is_dated] = of_day[which]
        return Groups(codes, levels.tolist())


def grouping_of(dataset: TableDataset, by: str) -> Grouping:
    inputs, labels, style = dataset.inputs, dataset.labels, dataset.inputs.first.style
    label, _, period = by.rpartition(":")
    if by in labels.names or not label:
        return Grouping(label_names("--by", [by], labels.names)[0], "", None, labels, style)
    if period not in PERIODS:
        raise PcaError(f"--by {by}: there is no period {quoted(period)}", f"the periods are {', '.join(PERIODS)}")
    (label,) = label_names("--by", [label], dataset.layout.labels)
    calendar = named_clock(inputs.name, label, cells_of(inputs), style).calendar
    if calendar.kind not in ("date", "year"):
        raise PcaError(f"--by {by}: {quoted(label)} holds no dates", "write dates as 2024-01-31")
    if not calendar.is_sure:
        raise PcaError(f"--by {by}: its dates could have the day first or the month", "write them as 2024-01-31")
    return Grouping(label, period, calendar, labels, style)
