"""Giving steps the columns of text that they need: categorical features, and labels such as a batch."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
import pyarrow as pa

from pcatool.compute.steps.groups import MISSING, Groups, in_order
from pcatool.compute.steps.indicators import Indicators
from pcatool.compute.steps.refusals import UnfitRowError
from pcatool.compute.steps.step import Names, Step, labels_of
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.columns.layout import Layout
from pcatool.io.notation import NumberStyle, missing_among
from pcatool.io.stream.blocks import Block
from pcatool.io.tables.inputs import Inputs
from pcatool.wording import listed, quoted, suggestion
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.run.stream import Stream

MOST_LEVELS = 1000


def groups_in(cells: pa.Array, style: NumberStyle) -> Groups:
    encoded = arrays.call("dictionary_encode", arrays.as_texts(cells))
    words = encoded.dictionary.to_pylist()
    missing = missing_among(frozenset(words), style.missing)
    is_level = [word not in missing for word in words]
    levels = [word.strip() for word in compress(words, is_level)]
    places = np.append(np.where(is_level, np.cumsum(is_level) - 1, MISSING), MISSING).astype(np.int32)
    codes = arrays.to_numpy(encoded.indices)
    if encoded.null_count:
        codes = np.where(arrays.present(encoded.indices), codes, -1)
    return Groups(places.take(codes), levels)


def grouper(
    inputs: Inputs, layout: Layout, labels: Labels, steps: Sequence[Step], refuse_missing: bool
) -> Callable[[Block], Block]:
    """It takes the categories out of a block's labels, and gives the block its groups."""
    names, style = [*labels.names, *layout.categories], inputs.first.style
    wanted = set(labels_of(steps))
    first_category = len(layout.labels) - len(layout.categories)
    for name in sorted(wanted - set(names)):
        hint = suggestion(name, names) or f"it may come from --metadata; the labels are {listed(names) or 'none'}"
        raise PcaError(f"{inputs.name} has no label {quoted(name)} to centre by", hint)
    checked = (step for step in steps if isinstance(step, Indicators) and refuse_missing)
    required = [pair for step in checked for pair in zip(step.columns, step.levels, strict=True)]

    def grouped(block: Block) -> Block:
        labelled = block._replace(labels=block.labels[:first_category])
        columns = dict(zip(names, [*labels.of(labelled), *block.labels[first_category:]], strict=True))
        groups = {name: groups_in(columns[name], style) for name in wanted}
        for name, levels in required:
            is_unknown = groups[name].among(levels) < 0
            for row in np.flatnonzero(is_unknown if block.broken is None else is_unknown & ~block.broken)[:1].tolist():
                cause = "the level is missing, or new to the model"
                cure = Cure("to estimate it", missing="impute")
                raise block.row_origin.error_for(UnfitRowError(row, name, cause, cure))
        return labelled._replace(groups=groups)

    return grouped


def indicators_in(blocks: Stream[Block], name: str, names: Names, style: NumberStyle) -> Indicators:
    """From blocks whose labels are the categorical columns."""

    def checked(levels: list[set[str]]) -> list[set[str]]:
        if many := [column for column, its in zip(names, levels, strict=True) if len(its) > MOST_LEVELS]:
            cause = f"{name}: column {quoted(many[0])} has more than {MOST_LEVELS:,} levels, which is the limit"
            raise PcaError(cause, Cure("to leave it out", exclude=many), "or group its rare levels")
        return levels

    of_blocks = blocks.map(lambda block: checked([set(groups_in(cells, style).levels) for cells in block.labels]))
    levels = of_blocks.fold(lambda ours, theirs: checked(list(map(set.union, ours, theirs, strict=True))))
    if empty := [column for column, its in zip(names, levels, strict=True) if not its]:
        raise PcaError(f"{name}: column {quoted(empty[0])} has no level", Cure("to leave it out", exclude=empty))
    return Indicators(names, tuple(map(in_order, levels)))
