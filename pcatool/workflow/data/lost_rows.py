"""Refusing to fit what is left once most rows are dropped for their gaps, and finding the least that would help."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from pcatool.compute.recipe import Recipe
from pcatool.compute.sparse import dense
from pcatool.compute.steps.training_data import TrainingData
from pcatool.errors import Cure, PcaError
from pcatool.io.stream.blocks import Block
from pcatool.wording import listed

_MOST_LEFT_OUT = 20
_MOST_PATTERNS, _PATTERNS_TRIED = 2000, 100
_FEWEST_TO_FILTER = 20  # Among fewer features, a user would sooner name the bad ones.
Pattern = frozenset[str]  # The columns in which a row has gaps.


def require_most_rows(blocks: Iterable[Block], table: TrainingData, recipe: Recipe) -> None:
    """`blocks` are all the prepared rows."""
    rows = incomplete = 0
    cells, patterns = Counter[str](), Counter[Pattern]()
    for block in blocks:
        rows += len(block.values)
        for pattern in _patterns_in(block, recipe):
            incomplete += 1
            cells.update(pattern)
            if len(pattern) <= _MOST_LEFT_OUT and (pattern in patterns or len(patterns) < _MOST_PATTERNS):
                patterns[pattern] += 1
    if 2 * incomplete <= rows:
        return
    place = {name: at for at, name in enumerate(dict.fromkeys([*recipe.inputs, *recipe.origins]))}
    worst = sorted(cells, key=lambda name: (-cells[name], place[name]))
    cures = [Cure("to estimate the cells", missing="impute")]
    if len(recipe.inputs) >= _FEWEST_TO_FILTER:
        cures.append(Cure("to drop rare features first", steps=["present"], missing="impute"))
    chosen = _fewest_columns(patterns, incomplete - rows // 2)
    are_columns = not any(name.endswith("]") for name in chosen)  # The entries of a list cannot be left out.
    if are_columns and 0 < len(chosen) <= min(len(place) - 2, _MOST_LEFT_OUT):
        names = [name for name in worst if name in chosen]
        is_mostly_empty = 2 * cells[names[-1]] > rows
        cures.insert(0 if is_mostly_empty else 1, table.leaving_out(names, "to leave out the worst"))
    raise PcaError(
        f"{table.name}: {incomplete:,} of {rows:,} rows have missing cells, so dropping them would lose most of the "
        f"table; missing in {listed([f'{name} ({cells[name]:,})' for name in worst], 5)}",
        *cures,
    )


def _patterns_in(block: Block, recipe: Recipe) -> Iterator[Pattern]:
    if block.complete is None:
        return
    origins, hidden = np.array(recipe.origins, object), dict[int, set[str]]()
    if block.hidden:
        for row, name in zip(block.hidden.rows.tolist(), block.hidden.columns.tolist(), strict=True):
            hidden.setdefault(row, set()).add(name)
    is_gappy = ~block.complete if block.void is None else ~block.complete & ~block.void
    for row in np.flatnonzero(is_gappy).tolist():
        yield frozenset(hidden.get(row) or origins[np.isnan(dense(block.values[row : row + 1])[0])])


def _fewest_columns(patterns: Counter[Pattern], rows: int) -> Pattern:
    """Without which that many more rows are complete; none if no few will do. Each choice saves most for its size."""
    chosen: Pattern = frozenset()
    while rows > 0:
        if not patterns or len(chosen) > _MOST_LEFT_OUT:
            return frozenset()
        saved = {
            tried: sum(count for pattern, count in patterns.items() if pattern <= tried)
            for tried, _ in patterns.most_common(_PATTERNS_TRIED)
        }
        best = max(saved, key=lambda tried: min(saved[tried], rows) / len(tried))
        chosen |= best
        rows -= saved[best]
        left = Counter[Pattern]()
        for pattern, count in patterns.items():
            if not pattern <= best:
                left[pattern - best] += count
        patterns = left
    return chosen
