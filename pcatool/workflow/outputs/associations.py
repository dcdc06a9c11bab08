"""The table of how each label goes with the components."""

import numpy as np

from pcatool.compute.association import are_few
from pcatool.compute.model import Model
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.output.frames import Frame
from pcatool.report.row_sample import RowSample


def associations_frame(sample: RowSample | None, model: Model) -> Frame:
    """A line for each label and component, and one for the first two components together."""
    if not (sample and sample.associations):
        raise PcaError(
            "no label holds numbers or groups, so there are no associations",
            "name such columns with --label, or join them with --metadata",
        )
    lines: list[tuple[str, str, str]] = []
    figures: list[list[float]] = []
    names = model.basis.names
    numeric = {found.label for found in sample.associations if not found.groups}
    for found in sample.associations:
        if found.groups and found.label in numeric and not are_few(found.groups, found.weight):
            continue
        statistics = [(name, "eta_squared" if found.groups else "r") for name in names]
        if model.k > 1:
            statistics.append((f"{names[0]}+{names[1]}", "eta_squared" if found.groups else "r_squared"))
        values = zip([*found.values, found.plane], sample.p_values(found), strict=True)
        for (component, statistic), (value, p) in zip(statistics, values, strict=False):
            lines.append((found.label, component, statistic))
            figures.append([value, p, found.weight / (sample.weight_unit or 1)])
    texts = [arrays.texts_of(column) for column in zip(*lines, strict=True)]
    return Frame(["label", "component", "statistic", "value", "p", "n"], [*texts, np.array(figures)])
