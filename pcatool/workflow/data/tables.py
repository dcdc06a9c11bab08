"""From what the user named to a dataset. An error while that is in use has its cures tried."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from itertools import islice, takewhile
from typing import NamedTuple

from pcatool.compute.model import Model, ReadSpec
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import merged
from pcatool.compute.steps.chain import cure_for, parsed, steps_for, with_gap_steps
from pcatool.compute.steps.step import Step, labels_of
from pcatool.errors import Cure, PcaError, Remedy, StepChange
from pcatool.io.columns.by_name import require_same_alleles
from pcatool.io.columns.layout import Layout, guessed_layout, known_layout
from pcatool.io.columns.long_tables import refuse_long_table
from pcatool.io.columns.ranks import refuse_nested_ranks
from pcatool.io.columns.selection import feature_ranges
from pcatool.io.names import is_default_name
from pcatool.io.stream.source import require_features, width_of_texts
from pcatool.io.stream.store import Reuse
from pcatool.io.table import MOST_COLUMNS, too_many_columns
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Column, Log
from pcatool.settings import RESET, MissingPolicy, Preparation, Selection, require, scale_text
from pcatool.wording import listed, quoted
from pcatool.workflow.data.categories import indicators_in
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.data.lost_rows import require_most_rows
from pcatool.workflow.data.request import Request
from pcatool.workflow.data.row_counts import RowCounts
from pcatool.workflow.data.table_dataset import OpenTable, TableDataset
from pcatool.workflow.data.time_order import names_in, refuse_year_as_feature, with_labels, with_series
from pcatool.workflow.data.verify_hints import hints_verified
from pcatool.workflow.run.executor import Executor

Open = Callable[[Request, Log], tuple[Inputs, Layout]]
_REHEARSED_CELLS = 1 << 22


class Needs(NamedTuple):
    """What a fit will want of its dataset."""

    mergeable: bool
    monitors: bool
    follows_time: bool
    by: str | None


@contextmanager
def dataset_to_fit(
    request: Request, preparation: Preparation, executor: Executor, log: Log, needs: Needs
) -> Iterator[TableDataset]:
    """With all the steps that the fit will need, as yet unlearned."""
    mergeable = needs.mergeable
    steps = steps_for(preparation, mergeable=mergeable)
    with (
        _step_changes_spelled(preparation),
        guessed_table(request, executor, log, preparation, steps, needs.by) as table,
    ):
        inputs, layout = table.inputs, table.layout
        require_features(inputs, layout, may_categorise=not preparation.transpose)
        if (layout.as_stored or layout).seeks_totals:
            refuse_nested_ranks(inputs.first, layout.features)
        is_as_stored = not (layout.as_stored or layout.pivot or request.selection.columns)
        if is_as_stored and not (layout.categories or layout.weights or preparation.matrix):
            refuse_long_table(inputs, layout)
        labels = Labels(layout, request.metadata)
        if mergeable and (empty := [name for name in layout.empty if not is_default_name(name)]):
            log.warn(
                f"no value at all in {listed(empty)}, so this model will merge only with others that lack the same"
            )
        if steps and not layout.features:
            raise PcaError(f"{inputs.name}: steps are for numeric columns, and it has none", "leave them out")
        if layout.categories:
            steps.append(_indicators_of(table))
        if Recipe(layout.features, tuple(steps)).widths[-1] > MOST_COLUMNS:
            raise too_many_columns(inputs.name)
        steps = with_gap_steps(steps, preparation.missing, mergeable=mergeable)
        dataset = TableDataset(
            table, steps, labels, preparation.missing, finds_runs=needs.monitors, follows_time=needs.follows_time
        )
        if dataset.series and not (dataset.series.clocks or layout.time or request.selection.columns):
            refuse_year_as_feature(inputs.name, layout.features)
        with dataset.naming_all_unfit_samples():
            yield dataset


@contextmanager
def _step_changes_spelled(preparation: Preparation) -> Iterator[None]:
    try:
        yield
    except PcaError as error:
        chain = preparation.chain
        error.remedies = tuple(cure_for(one, chain) if isinstance(one, StepChange) else one for one in error.remedies)
        raise


def _indicators_of(table: OpenTable) -> Step:
    """The levels take a pass of their own, since their number decides how many rows make a block."""
    names = table.layout.categories
    categories = TableDataset(table._replace(layout=replace(table.layout, features=(), labels=names)), is_last=False)
    return indicators_in(categories.stream(), categories.name, names, table.inputs.first.style)


@contextmanager
def guessed_table(
    request: Request,
    executor: Executor,
    log: Log,
    preparation: Preparation,
    steps: Sequence[Step] = (),
    by: str | None = None,
) -> Iterator[OpenTable]:
    """With samples in rows, and roles guessed. The columns that the `steps` or the groups go `by` are labels."""
    if request.selection.pivot:
        require(not (preparation.transpose or preparation.matrix), "--pivot cannot go with --transpose or --matrix")
        require(not preparation.weights, "--pivot cannot go with --weights")
    carried = [*labels_of(steps), *names_in(by)]

    def guessed(request: Request, log: Log) -> tuple[Inputs, Layout]:
        if preparation.transpose:
            return _with_samples_in_columns(request, log)
        inputs = request.inputs()
        selection = with_labels(inputs, request.selection, carried)
        if selection.pivot:
            return inputs, _long_layout(inputs, selection, executor, log)
        return inputs, guessed_layout(inputs, selection, log, preparation.weights, categorical=preparation.categorical)

    is_plain = not (preparation.transpose or preparation.steps or preparation.matrix)
    with hints_verified(request, partial(_rehearse, guessed, executor, is_plain and preparation.missing == "drop")):
        inputs, layout = guessed(request, log)
        _refuse_logged(inputs, steps, preparation.chain)
        if request.reading.levels and not layout.levels and inputs.first.sample([0], 1).rows:
            raise PcaError(f"--levels: no column of {inputs.name} holds those answers", "spell them as the table does")
        if preparation.transpose:
            ranges = feature_ranges(inputs.first, request.selection)[1]
            inputs = _transposed(OpenTable(inputs, layout, executor, log))
            layout = replace(guessed_layout(inputs, ranges, Log()), as_stored=layout)
        selection = with_labels(inputs, request.selection, carried)
        if pivot := layout.pivot:
            from pcatool.workflow.data.pivot import pivoted_inputs

            inputs, rest = pivoted_inputs(OpenTable(inputs, layout, executor, log), selection)
            wide = guessed_layout(inputs, rest, log, categorical=preparation.categorical)
            layout = replace(wide, pivot=pivot, levels=layout.levels)
        layout = replace(with_series(layout, selection), weights_are=preparation.weights_are)
        yield OpenTable(inputs, layout, executor, log)


def _long_layout(inputs: Inputs, selection: Selection, executor: Executor, log: Log) -> Layout:
    from pcatool.workflow.data.pivot import long_layout

    require(not executor.is_remote, "--cluster cannot go with --pivot")
    return long_layout(inputs, selection, log)


def _with_samples_in_columns(request: Request, log: Log, read_spec: ReadSpec | None = None) -> tuple[Inputs, Layout]:
    from pcatool.io.stream.sample_files import joined_by_name

    require(not request.reading.levels, "--levels cannot go with --transpose")
    inputs = request.inputs()
    selection = request.selection if read_spec else feature_ranges(inputs.first, request.selection)[0]
    inputs, selection, column = joined_by_name(inputs, selection, read_spec and read_spec.sample_column)
    if read_spec and column not in (None, read_spec.sample_column):
        raise PcaError(
            f"the model was not fitted to the column {quoted(column or '')} of such files", "fit a model to them"
        )
    layout = guessed_layout(inputs, selection, log, transposed=True, read_spec=read_spec)
    return inputs, replace(layout, sample_column=column)


def _refuse_logged(inputs: Inputs, steps: Sequence[Step], chain: Sequence[str] = ()) -> None:
    """`chain` is the typed steps, unless they are a model's. With --sheet, the user has chosen the numbers."""
    table = inputs.first
    if not table.is_logged or inputs.reading.sheet or not any(step.takes_logs or step.needs_counts for step in steps):
        return
    remedies: list[Remedy] = [Cure("for its counts", sheet=table.counts_sheet)] if table.counts_sheet else []
    later = list(takewhile(lambda text: not (parsed(text).takes_logs or parsed(text).needs_counts), reversed(chain)))
    if chain and not any(text.startswith("dispersed") for text in later):
        remedies.append(Cure("to take the logarithms that it has", steps=[RESET, *reversed(later)]))
    raise PcaError(
        f"{table.name} says that its numbers are logarithms, and the steps need counts",
        *remedies,
        "--sheet X takes its numbers for counts all the same",
    )


@contextmanager
def dataset_for_model(
    request: Request,
    model: Model,
    executor: Executor,
    log: Log,
    missing: MissingPolicy,
    *,
    weighted: bool = False,
    may_lack: bool = False,
    follows_time: bool = False,
    by: str | None = None,
) -> Iterator[TableDataset]:
    """Rows read and prepared as the model's own were."""
    model.require_means()
    read_spec = model.read_spec
    features = model.recipe.inputs
    recipe = model.recipe_for(missing)
    require(
        read_spec.transpose or not request.selection.columns,
        "-c cannot go with this model, which has settled its features",
        "leave it out",
    )
    categories = recipe.indicators.columns if recipe.indicators else ()
    reading = replace(
        request.reading,
        na_values=[*read_spec.na_values, *request.reading.na_values],
        ignore_suffix=read_spec.ignore_suffix or request.reading.ignore_suffix,
        levels=request.reading.levels or [scale_text(one) for one in read_spec.levels.values() if read_spec.pivot],
    )
    given = request.selection
    selection = replace(given, time=given.time or read_spec.time, within=given.within or read_spec.within)
    is_awaited = request.is_awaited and not (given.pivot or read_spec.pivot)
    request = replace(request, reading=reading, selection=selection, is_awaited=is_awaited)
    others = [column.name for column in read_spec.others]
    # A label of the model's rows stays one, even in a file where it never changes.
    carried = [*(name for name, role, _ in read_spec.others if role == "label" and read_spec.pivot), *names_in(by)]

    def known(request: Request, log: Log) -> tuple[Inputs, Layout]:
        if read_spec.transpose:
            require(not given.pivot, "--pivot cannot go with a model that was fitted with --transpose")
            return _with_samples_in_columns(request, log, read_spec)
        inputs = request.inputs_for([*features, *categories], [*others, *read_spec.pivot])
        selection = with_labels(inputs, request.selection, carried)
        if read_spec.pivot and not given.pivot and None in inputs.first.find(features[:1]):  # Or it is wide already.
            selection = replace(selection, pivot=read_spec.pivot)
        if selection.pivot:
            return inputs, _long_layout(inputs, selection, executor, log)
        return inputs, known_layout(inputs, features, read_spec, selection, categories, may_lack)

    with hints_verified(request, partial(_rehearse, known, executor, False)):
        inputs, layout = known(request, log)
        _refuse_logged(inputs, recipe.steps)
        if read_spec.transpose:
            inputs = _transposed(OpenTable(inputs, layout, executor, log), features)
            require_same_alleles(
                inputs.name, inputs.first.alleles, dict(zip(features, read_spec.alleles, strict=False))
            )
            layout = replace(
                known_layout(inputs, features, ReadSpec(), Selection(), may_lack=may_lack), as_stored=layout
            )
        selection = with_labels(inputs, selection, carried)
        if layout.pivot:
            from pcatool.workflow.data.pivot import pivoted_inputs

            inputs, rest = pivoted_inputs(OpenTable(inputs, layout, executor, log), selection, features)
            layout = known_layout(inputs, features, ReadSpec(read_spec.others), rest, categories, may_lack)
        layout = with_series(layout, selection)
        if weighted and read_spec.weights in inputs.first.names:
            layout = replace(layout, weights=read_spec.weights)
        labels = Labels(layout, request.metadata)
        table = OpenTable(inputs, layout, executor, log)
        dataset = TableDataset(table, recipe.steps, labels, missing, defers_steps=True, follows_time=follows_time)
        with dataset.naming_all_unfit_samples():
            yield dataset.prepared_by(recipe)


@contextmanager
def dataset_of_scores(request: Request, model: Model, executor: Executor, log: Log) -> Iterator[TableDataset]:
    model.require_means()

    def scores(request: Request, log: Log) -> tuple[Inputs, Layout]:
        inputs = request.inputs_for(model.basis.names, are_scores=True)
        table, names = inputs.first, model.basis.names
        vectors = [column for column, width in table.vector_widths.items() if width == model.k]
        if names[0] not in table.names and len(vectors) == 1:
            names = table.entries(vectors[0])
        labels = [Column(name, "label", reason) for name, role, reason in model.read_spec.others if role == "label"]
        return inputs, known_layout(inputs, names, ReadSpec(tuple(labels)), request.selection)

    with hints_verified(request, partial(_rehearse, scores, executor, False)):
        yield TableDataset(OpenTable(*scores(request, log), executor, log), dense_width=_reconstructed_width(model))


def _reconstructed_width(model: Model) -> int:
    texts = list(model.recipe.lasting.features)
    if indicators := model.recipe.indicators:
        texts += [*indicators.columns, *(max(levels, key=len) for levels in indicators.levels)]
    return max(len(model.features), width_of_texts(texts))


def _transposed(stored: OpenTable, features: tuple[str, ...] = ()) -> Inputs:
    from pcatool.io.stream.transposed import TransposedTable

    require_features(stored.inputs, stored.layout)
    dataset = TableDataset(stored, dense_width=1)
    dataset.keep(Reuse.TURNED)
    table = TransposedTable(dataset.source, dataset.stream().map, dataset.memory, features)
    return Inputs([table], replace(stored.inputs.reading, skip_rows=None, skip_footer=None))  # Skipping is done by now.


def _rehearse(open_table: Open, executor: Executor, drops_rows: bool, request: Request, log: Log) -> None:
    inputs, layout = open_table(request, log)
    require_features(inputs, layout)
    dataset = TableDataset(OpenTable(inputs, layout, executor, log))
    # Not a pass of the dataset's own, after which a pipe could not be read again.
    tasks = (task for reader in dataset.source.readers() for task in reader.tasks(inspect=True))
    blocks = [task.load() for task in islice(tasks, _REHEARSED_CELLS // dataset.source.shape.cells)]
    counts, inspection = reduce(merged, ((RowCounts.of(block, dataset.labels), block.inspection) for block in blocks))
    if next(tasks, None) is None:
        inspection.conclude(inputs, layout, log)
        counts.outcome(dataset, log)
        if drops_rows:
            require_most_rows(blocks, dataset, dataset.recipe)
