"""Each column's role: decided once, then forced on every file and every row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pcatool.compute.model import ReadSpec
from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError
from pcatool.io.columns import ambiguous_columns
from pcatool.io.columns.by_name import columns_found
from pcatool.io.columns.roles import Guess, guess_roles
from pcatool.io.columns.scales import Answers, scales_in
from pcatool.io.columns.selection import (
    CATEGORICAL,
    chosen_roles,
    items_of,
    likely_categories,
    named_categories,
    select,
)
from pcatool.io.names import is_named_by, match_names, spelled
from pcatool.io.table import MOST_COLUMNS, Table, too_many_columns
from pcatool.io.tables.inputs import Inputs
from pcatool.io.tables.mixture import Mixture
from pcatool.records import Column, Log, Notation, Reason, Role
from pcatool.settings import Selection, WeightsKind
from pcatool.wording import argument, counted, listed, quoted

_BY_OPTION: dict[Role, Guess] = {
    "feature": Guess("feature", "chosen with -c"),
    "label": Guess("label", Reason.CHOSEN_LABEL),
    "ignored": Guess("ignored", Reason.EXCLUDED),
}


@dataclass(frozen=True)
class Layout:
    columns: tuple[Column, ...]  # Those of the first file.
    features: tuple[str, ...]  # In the order of the matrix; a list column gives one for each entry.
    labels: tuple[str, ...]  # The columns that are read as they are: the labels, and then the `categories`.
    weights: str | None = None
    tolerated: tuple[str, ...] = ()  # Patterns of the other columns that later files may add or lack.
    naming: tuple[str, ...] = ()  # The columns whose cells name the rows.
    watched: Mapping[str, Mixture] = field(default_factory=dict)  # Labels that could yet turn out to be numbers.
    notation: Notation | None = None
    dropped_rows: tuple[str, ...] = ()
    seeks_totals: bool = True
    categories: tuple[str, ...] = ()
    may_lack: bool | None = None  # With a model: whether a feature that a file lacks counts as missing cells.
    weights_are: WeightsKind | None = None
    sample_column: str | None = None  # The one that was read from each sample's file, where those have several.
    time: tuple[str, ...] = ()  # These three are the columns that their options name.
    within: tuple[str, ...] = ()
    pivot: tuple[str, ...] = ()
    levels: Mapping[str, Answers] = field(default_factory=dict)  # Of the features that have words for numbers.
    as_stored: Layout | None = None  # That of the file, where this one is of the file transposed.

    @property
    def others(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role != "feature")

    @property
    def empty(self) -> list[str]:
        return [column.name for column in self.columns if column.reason == Reason.EMPTY]

    def tolerates(self, name: str) -> bool:
        return any(is_named_by(name, pattern) for pattern in self.tolerated)


def guessed_layout(
    inputs: Inputs,
    selection: Selection,
    log: Log,
    weights: str | None = None,
    transposed: bool = False,
    read_spec: ReadSpec | None = None,
    categorical: Sequence[str] = (),
) -> Layout:
    """`transposed` says that the columns are samples; `read_spec` is that of a model for such a table."""
    table = inputs.first
    roles = {column: _BY_OPTION[role] for column, role in chosen_roles(inputs, selection).items()}
    weight_columns = select(table, [weights] if weights else [], "--weights")
    if len(weight_columns) > 1:
        raise PcaError(f"--weights {weights} names {len(weight_columns)} columns", "name one")
    for column in weight_columns:
        if roles.get(column) != _BY_OPTION["ignored"]:
            roles[column] = Guess("label", Reason.WEIGHTS)
    categories, takes_all = named_categories(table, categorical)
    categories = [column for column in categories if roles.get(column) != _BY_OPTION["ignored"]]
    roles |= {column: CATEGORICAL for column in categories if roles.get(column, CATEGORICAL).role == "feature"}
    if read_spec:
        _recall(table, roles, [other for other in read_spec.others if other.reason != Reason.EMPTY])
    may_be_answers = _BY_OPTION["feature"] if selection.columns else None
    scales = scales_in(inputs, [at for at in range(len(table.names)) if roles.get(at) == may_be_answers])
    roles |= dict.fromkeys(scales, Guess("feature", "ordered answers"))
    _guess_the_rest(inputs, roles, "not chosen with -c" if selection.columns else None, by_name=not transposed)
    if takes_all:
        chosen = [column for column, guess in roles.items() if guess == _BY_OPTION["feature"]]
        categories += likely_categories(inputs, guess_roles(inputs, chosen, thorough=False) if chosen else roles)
        roles |= {column: CATEGORICAL for column in categories if roles[column] != _BY_OPTION["label"]}
    if not selection.columns:
        ambiguous_columns.doubt_known_layout(table, roles)
        if transposed:
            ambiguous_columns.doubt_annotations(inputs, roles)
        if read_spec:
            _require_new_samples(table, roles, read_spec)
            # Beside a model, a sample too many only adds a row of scores.
            roles |= {
                at: Guess("feature", "numeric")
                for at, guess in roles.items()
                if guess.doubt and guess.role == "feature"
            }
            roles = {at: guess._replace(doubt="") for at, guess in roles.items()}
        else:
            ambiguous_columns.doubt_totals(inputs, roles)
            if transposed:
                ambiguous_columns.doubt_feature_names(table, roles)
            else:
                _warn_of_few_features(table, roles, log)
            ambiguous_columns.ask(table, roles)
    numeric = [column for column, guess in roles.items() if guess.role == "feature" and guess != CATEGORICAL]
    features = [name for column in numeric for name in table.entries(column)]
    if len(features) > MOST_COLUMNS:
        raise too_many_columns(table.name)
    weights = table.names[weight_columns[0]] if weights else None
    tolerated = ["*"] if selection.columns else [*selection.exclude, *items_of(table, selection.exclude)]
    names = [table.names[column] for column in sorted(set(categories))]
    layout = _layout(inputs, roles, features, weights, tolerated, read_spec.notation if read_spec else None, names)
    return replace(layout, levels={table.names[column]: scale for column, scale in scales.items()})


def _require_new_samples(table: Table, roles: dict[int, Guess], read_spec: ReadSpec) -> None:
    left_out = {other.name for other in read_spec.others if other.role == "ignored"}
    columns = [at for at, name in enumerate(table.names) if name in left_out]
    if columns and all(guess.role != "feature" for guess in roles.values()):
        cure = Cure("to score them all the same", columns=spelled(table.names, columns))
        raise PcaError(f"{table.name} has only columns that the model's fit left out of its samples", cure)


def _warn_of_few_features(table: Table, roles: dict[int, Guess], log: Log) -> None:
    features = [column for column, guess in roles.items() if guess.role == "feature"]
    guessed = [column for column, guess in roles.items() if guess.role == "label" and guess != _BY_OPTION["label"]]
    count = sum(table.vector_widths.get(column, 1) for column in features)
    if count and len(guessed) >= max(10 * (count - 1), 5):
        names = [table.names[column] for column in features]
        log.warn(
            f"only {listed(names)} of {counted(len(table.names), 'column')} {'is' if count == 1 else 'are'} numeric; "
            "`pcatool columns` shows how the others were read",
            Cure("if that is right", columns=spelled(table.names, features)),
        )


def known_layout(
    inputs: Inputs,
    features: Sequence[str],
    read_spec: ReadSpec,
    selection: Selection,
    categories: Sequence[str] = (),
    may_lack: bool | None = None,
) -> Layout:
    """The layout for a saved model: its features by name, and the roles it recorded."""
    table, others = inputs.first, read_spec.others
    roles = {column: _BY_OPTION[role] for column, role in chosen_roles(inputs, selection).items()}
    excluded_by_name = set(items_of(table, selection.exclude))
    found = columns_found(table, features, categories, may_lack)[0]
    for column in [*found, *(column for column in table.find(categories) if column is not None)]:
        if table.names[column] in excluded_by_name:
            raise PcaError(
                f"-x {argument(table.names[column])}: the model needs this column",
                "fit a model without it, or empty its cells and use --missing impute",
            )
        if roles.get(column) != _BY_OPTION["label"]:  # A feature may be carried along as well.
            roles[column] = Guess("feature", "in the model")
    _refuse_longer_lists(table, {*features, *(other.name for other in others)})
    _recall(table, roles, others)
    _guess_the_rest(inputs, roles, "not in the model")
    layout = _layout(inputs, roles, features, None, ["*"], read_spec.notation, categories)
    given = {table.names[column]: scale for column, scale in scales_in(inputs, found).items()}
    layout = replace(layout, levels={**read_spec.levels, **given})
    # A program hands a model bare numbers in order to have every row scored.
    is_bare = table.origin is None and not layout.labels
    return replace(layout, may_lack=may_lack, seeks_totals=layout.seeks_totals and not is_bare)


def _recall(table: Table, roles: dict[int, Guess], others: Sequence[Column]) -> None:
    spare = {name: column for column, name in enumerate(table.names) if column not in roles}
    for other, position in zip(others, match_names([other.name for other in others], spare), strict=True):
        if position is not None:
            roles[position] = Guess(other.role, other.reason)


def _refuse_longer_lists(table: Table, known: set[str]) -> None:
    """Vectors of another length come from another source, and their first entries mean something else."""
    for column in table.vector_widths:
        entries = table.entries(column)
        count = sum(entry in known for entry in entries)
        if 0 < count < len(entries) and known.issuperset(entries[:count]):
            raise PcaError(
                f"{table.name}: the lists in {quoted(table.names[column])} have {len(entries):,} numbers, "
                f"and the model's had {count:,}",
                "fit a model to vectors from the same source",
            )


def _guess_the_rest(inputs: Inputs, roles: dict[int, Guess], why_no_feature: str | None, by_name: bool = True) -> None:
    rest = [column for column in range(len(inputs.first.names)) if column not in roles]
    guesses = guess_roles(inputs, rest, thorough=not why_no_feature, by_name=by_name)
    if inputs.dropped_rows:  # Only now is it known where rows are named, and those that go must have no say.
        inputs.naming = _naming_columns(inputs, roles | guesses)
        guesses = guess_roles(inputs, rest, thorough=not why_no_feature, by_name=by_name)
    for column, guess in guesses.items():
        if why_no_feature:
            guess = Guess("ignored", why_no_feature) if guess.role == "feature" else Guess(*guess[:2])
        roles[column] = guess


def _naming_columns(inputs: Inputs, roles: dict[int, Guess]) -> list[int]:
    """The labels, and the excluded columns unless those would have to be read for nothing else."""
    reads_excluded = inputs.first.is_text or inputs.dropped_rows
    naming = [
        column
        for column, guess in sorted(roles.items())
        if (guess.role == "label" and guess.reason != Reason.WEIGHTS)
        or (guess.reason == Reason.EXCLUDED and reads_excluded)
    ]
    return inputs.naming or naming or ([0] if inputs.dropped_rows else [])


def _layout(
    inputs: Inputs,
    roles: dict[int, Guess],
    features: Sequence[str],
    weights: str | None,
    tolerated: Sequence[str],
    usual: Notation | None,
    categories: Sequence[str],
) -> Layout:
    table = inputs.first
    columns = tuple(Column(name, roles[at].role, roles[at].reason) for at, name in enumerate(table.names))
    return Layout(
        columns,
        tuple(features),
        (*(column.name for column in columns if column.role == "label"), *categories),
        weights,
        tuple(tolerated),
        tuple(table.names[column] for column in _naming_columns(inputs, roles)),
        {table.names[column]: guess.mixture for column, guess in roles.items() if guess.mixture},
        _notation(inputs, [*features, *filter(None, [weights])], usual) if features and table.is_text else usual,
        inputs.dropped_rows,
        inputs.reading.skip_footer != 0,
        tuple(categories),
    )


def _notation(inputs: Inputs, numeric: Sequence[str], usual: Notation | None) -> Notation | None:
    """What the first file leaves open, the others settle, so that their order makes no difference."""

    def columns(table: Table) -> Array:
        return np.array([column for column in table.find(numeric) if column is not None], np.intp)

    if len(inputs) > 1 and inputs.first.delimiter != ",":
        shown = (table.shown_notation(columns(table)) for table in inputs if table.is_text and columns(table).size)
        usual = next(filter(None, shown), usual)
    return (inputs.first.settle_notation(own, usual) if (own := columns(inputs.first)).size else None) or usual
