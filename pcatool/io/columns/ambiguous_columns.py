"""Numeric columns that may be no features, and the one question that settles them all."""

import fnmatch
import re

import numpy as np

from pcatool.errors import Cure, PcaError
from pcatool.io.columns.roles import NUMERIC, Guess, is_id_name
from pcatool.io.formats.known_layouts import layout_having
from pcatool.io.names import spelled
from pcatool.io.table import Table
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Reason
from pcatool.wording import listed, quoted

_MARGIN = r"(?i:(grand |row )?totals?|sum|summe|gesamt)|All"
# What stands beside the samples in a table that has them in columns. The short names could be samples' too.
_ANNOTATION = (
    r"(?i)\W*(gene|entrez|probe|feature|wave ?(length|number)|raman ?shift|m/z|chr(om(osome)?)?|strand|position"
    r"|(gene|effective)?[ _]?length|.+[ _.]id|(?P<short>ppm|nm|mz|rt|start|end|pos))\s*(\(.*\)|\[.*\])?\W*"
)
_MOST_COMPARED = 200


def doubt_totals(inputs: Inputs, guesses: dict[int, Guess]) -> None:
    """A pivot table's margin: a first or last column with the sums, or the means, of all the others."""
    names = inputs.first.names
    features = [at for at, guess in guesses.items() if guess is NUMERIC]
    suspects = [at for at in features[:1] + features[-1:] if re.fullmatch(_MARGIN, names[at].strip())]
    if not suspects or len(features) < 3:
        return
    values = next(inputs.previews(np.array(features))).evidence(np.array(features)).values
    for column in suspects:
        at = features.index(column)
        rows = values[~np.isnan(values[:, at])]
        total, others = rows[:, at], np.delete(rows, at, axis=1)
        is_sum = np.allclose(np.nansum(others, axis=1), total, rtol=5e-3)
        is_between = (np.fmin.reduce(others, axis=1) <= total) & (total <= np.fmax.reduce(others, axis=1))
        if len(total) > 1 and (is_sum or (at and is_between.all())):
            guesses[column] = Guess("ignored", "totals", "sums up the other columns")


def doubt_annotations(inputs: Inputs, guesses: dict[int, Guess]) -> None:
    """Where the columns are samples, one with a name such as Length is known by being unlike the others."""
    names = inputs.first.names
    features = [at for at, guess in guesses.items() if guess is NUMERIC]
    named = {at: found for at in features if (found := re.fullmatch(_ANNOTATION, names[at])) or is_id_name(names[at])}
    if not named:
        return
    samples = [at for at in features if at not in named][:_MOST_COMPARED]
    columns = np.array([*named, *samples])
    values = next(inputs.previews(columns)).evidence(columns).values
    sizes = np.log1p(np.abs(np.nan_to_num(values))).mean(axis=0)
    has_names = len(features) < len(names)
    for index, (column, found) in reversed(list(enumerate(named.items()))):
        steps = np.diff(values[:, index])
        is_sorted = len(steps) >= 7 and bool((steps > 0).all() or (steps < 0).all())
        is_unlike = bool(samples) and bool((np.abs(sizes[len(named) :] - sizes[index]) > np.log(4)).all())
        is_telling = found is not None and not found["short"]
        is_leading = not samples or column < samples[0]
        after = guesses.get(column + 1, NUMERIC)
        is_among_labels = (after.role == "label" and not after.doubt) or (column == 0 and not has_names)
        signs = is_telling + is_unlike + (is_leading and is_among_labels) + 2 * is_sorted
        doubt = "" if signs >= 2 and is_leading else "could be a sample, or describe the features"
        guesses[column] = Guess("label" if signs else "feature", Reason.ANNOTATION, doubt)


def doubt_feature_names(table: Table, guesses: dict[int, Guess]) -> None:
    """With samples in columns and no label, a first column that is named unlike the second may name the features."""
    stems = {re.sub(r"[\d_.]+", "", name) for name in table.names[:2]}
    if guesses[0] is NUMERIC and len(stems) > 1 and all(guess.role != "label" for guess in guesses.values()):
        guesses[0] = Guess("label", Reason.ANNOTATION, "could hold the features' names or a sample")


def doubt_known_layout(table: Table, guesses: dict[int, Guess]) -> None:
    """Some programs write the wanted numbers among many others."""
    layout = layout_having(table.names)
    numeric = [table.names[at] for at, guess in guesses.items() if guess.role == "feature"]
    found = {glob: fnmatch.filter(numeric, glob) for glob in layout.features}
    if numeric and found and numeric not in found.values():
        cures = [Cure(f"for those called {glob}", columns=[glob]) for glob, names in found.items() if names]
        cause = f"{table.name} is a {layout.name} table, whose numbers are of many kinds"
        raise PcaError(cause, *cures, "" if cures else "choose one kind with -c")


def ask(table: Table, guesses: dict[int, Guess]) -> None:
    doubtful = [at for at, guess in guesses.items() if guess.doubt]
    if not doubtful:
        return
    sure = [at for at, guess in guesses.items() if guess.role == "feature" and not guess.doubt]

    def cure(purpose: str, kept: list[int]) -> Cure:
        left = [at for at in doubtful if at not in kept]
        settings = {
            "columns": sorted(sure + kept) if kept else [],
            "label": [at for at in left if guesses[at].role != "ignored"],
            "exclude": [at for at in left if guesses[at].role == "ignored"],
        }
        return Cure(purpose, **{name: spelled(table.names, columns) for name, columns in settings.items() if columns})

    them = "it" if len(doubtful) == 1 else "them"
    likely = [at for at in doubtful if guesses[at].role == "feature"]
    cures = [cure(f"to leave {them} out of the fit", []), cure(f"to keep {them} in", doubtful)]
    if likely:
        cures = cures[::-1] if likely == doubtful else [cure("for what is likeliest", likely), *cures]
    also = f" (so do {listed([table.names[at] for at in doubtful[1:]])})" if doubtful[1:] else ""
    first = doubtful[0]
    raise PcaError(f"{table.name}: column {quoted(table.names[first])} {guesses[first].doubt}{also}", *cures)
