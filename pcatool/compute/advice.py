"""Noticing tables that are seldom fitted as they are: raw counts, prices, and columns in different units."""

import re
from collections.abc import Sequence

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.sparse import Matrix, Sparse, dense
from pcatool.errors import Cure
from pcatool.records import Log
from pcatool.settings import Components
from pcatool.wording import listed, quoted

_CELLS_SEEN = 100_000
_DOMINANT_SHARE = 0.5
_FAINT_VARIANCE = 1e-4  # Of the largest.
_WIDEST_MIXED = 100  # Wider tables are those of one instrument.
_FEWEST_NUMBERED, _FEWEST_COUNTED = 8, 20
_ROWS_SEEN = 1000
_FEATURE_KIND = re.compile(
    r"(?i)\W*(gene|ensembl|entrez|transcript|probe(set)?|protein|peptide|metabolite|otu|asv|taxon|feature|snp"
    r"|wave ?(length|number)|raman ?shift|m/z)s?([ _.]?(gene[ _.]?)?(id|name|symbol)s?)?\s*(\(.*\))?"
)
_FEATURE_ID = re.compile(r"ENS[A-Z]*[GT]\d{6}|FBgn\d|AT[1-5]G\d|ILMN_\d|cg\d{8}|\d+_(._)?at$|rs\d+$|(?i:otu|asv)_?\d")


@np.errstate(all="ignore")
def suggested_step(rows: Matrix) -> str:
    """From a table's first complete rows."""
    values = dense(rows[: max(_CELLS_SEEN // max(rows.shape[1], 1), 2)])[:, :_CELLS_SEEN]
    if values.shape[1] < 2 or len(values) < 2 or values.min() < 0:
        return ""
    positive = np.sort(values[values > 0])
    is_skewed = positive.size and positive[-1] > 50 * positive[len(positive) // 2]
    # Salmon and kallisto estimate their counts, so those have fractions.
    are_few = values == 0 if (positive % 1).any() else values <= 1
    if values.shape[1] >= 20 and is_skewed and are_few.mean() > 0.01:
        if isinstance(rows, Sparse):
            return "these look like raw counts: for single cells, try --step sum:10000 --step log --step dispersed"
        return "these look like raw counts: try --step vst for genes, --step hellinger for species, or --log"
    # Neighbours in a random walk differ far less than rows in general.
    wanders = np.square(np.diff(values, axis=0)).mean(axis=0) < 0.2 * values.var(axis=0)
    if len(values) >= 60 and values.all() and wanders.mean() > 0.8:
        return (
            "these look like trending levels: try --step returns for prices and other amounts, or --step diff for rates"
        )
    return ""


def has_samples_in_columns(columns: Sequence[str], features: Sequence[str], row_names: Sequence[str]) -> bool:
    """Whether the first of the `columns` plainly names features, and the numeric ones are named as samples are."""
    numbered = sum(any(map(str.isdigit, name)) for name in features[:_CELLS_SEEN])
    if len(features) < 3 or numbered < 0.75 * min(len(features), _CELLS_SEEN):
        return False
    are_ids = len(row_names) > 1 and all(map(_FEATURE_ID.match, row_names))
    return are_ids or _FEATURE_KIND.fullmatch(columns[0]) is not None


def has_one_unit(features: Sequence[str], rows: Matrix) -> bool:
    """Whether these first rows look like spectra, pixels or counts, whose faint columns are meant to be so."""
    width = len(features)
    if isinstance(rows, Sparse) or width > _WIDEST_MIXED:
        return True
    stems = {re.sub(r"[\d_.,-]+", "", name) for name in features}
    if len(stems) == 1 and width >= _FEWEST_NUMBERED:
        return True
    values = rows[:_ROWS_SEEN]
    if (values < 0).any():
        return False
    # A zero in most columns tells of things that can be absent, but a yes or no is also written so.
    are_amounts = (values == 0).any(axis=0) & ((values != 0) & (values != 1)).any(axis=0)
    return bool(are_amounts.mean() > 0.5 or (width >= _FEWEST_COUNTED and not (values % 1).any()))


def warn_of_units(model: Model, request: Components, log: Log, *, has_one_unit: bool = True) -> None:
    variance, active = model.standard.variance, model.standard.active
    if request.scale is not None or model.standard.scaled or active.sum() < 2:
        return
    runner_up, largest = np.partition(variance, -2)[-2:]
    findings = []
    # Among a few columns one often has the majority by chance; units show as a wide lead.
    if largest > _DOMINANT_SHARE * model.total_variance and largest > 5 * runner_up:
        name = quoted(model.features[int(variance.argmax())])
        findings.append(f"column {name} holds {largest / model.total_variance:.1%} of the variance")
    faint = np.flatnonzero(active & (variance < _FAINT_VARIANCE * largest))
    if faint.size and not has_one_unit:
        names = listed(list(dict.fromkeys(np.take(model.recipe.origins, faint).tolist())))
        findings.append(f"there is too little variance in {names} to have any say in the components")
    if findings:
        log.warn(", and ".join(findings), Cure("if the columns have different units", scale=True))
