"""Which columns hold the ordered answers of --levels."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from pcatool.errors import PcaError
from pcatool.io.notation import as_answer, kind_of
from pcatool.io.table import Table
from pcatool.io.tables.inputs import Inputs
from pcatool.wording import listed, quoted

Answers = tuple[str, ...]
_SAMPLED_ROWS = 200


def scales_in(inputs: Inputs, columns: Sequence[int]) -> dict[int, Answers]:
    """A column with a few stray cells has its scale too, so that reading it names them."""
    table, scales = inputs.first, inputs.reading.scales
    answers = {scale: list(map(as_answer, scale)) for scale in scales}
    missing = set(table.style.missing).difference(*answers.values())
    plain = table.plain_numbers()
    seen = {column: Counter[str]() for column in columns if column not in plain and column not in table.vector_widths}
    found: dict[int, Answers] = {}
    for preview in inputs.previews(np.array(list(seen))) if scales and seen else ():
        for column, words in list(seen.items()):
            for cell, count in Counter(preview.cells(column)).items():
                if as_answer(cell) not in missing:
                    words[as_answer(cell)] += count
            likeliest = _likeliest(words, answers)
            if len(likeliest) == 1:
                found[column] = likeliest[0]
            if words and len(likeliest) < 2:
                del seen[column]
        if not seen:
            break
    for column, words in seen.items():
        if words:
            found[column] = _any_of(
                _likeliest(words, answers), words, f"{table.name}: column {quoted(table.names[column])}"
            )
    return found


def _likeliest(words: Counter[str], answers: dict[Answers, list[str]]) -> list[Answers]:
    """The scales that hold the most of its cells, if they hold most of those, or most of its different words."""
    held = {scale: [words[word] for word in own if word in words] for scale, own in answers.items()}
    most = max(map(sum, held.values()))
    best = [scale for scale, counts in held.items() if sum(counts) == most]
    return best if 2 * most > words.total() or 2 * len(held[best[0]]) > len(words) else []


def _any_of(scales: list[Answers], words: Counter[str], place: str) -> Answers:
    """It makes no difference which, if they give its words the same numbers."""
    numbers = [{as_answer(word): at for at, word in enumerate(scale) if as_answer(word) in words} for scale in scales]
    if any(other != numbers[0] for other in numbers):
        cause = f"{place} holds only {listed(list(words))}, which two of the --levels give different numbers"
        raise PcaError(cause, "leave the column out with -x, or give only one of those lists")
    return scales[0]


def scales_for(table: Table, levels: Mapping[str, Answers]) -> dict[int, Answers]:
    """By position. A file may have numbers in place of the words, once they have been coded."""
    found = zip(table.find(list(levels)), levels.values(), strict=True)
    scales = {column: scale for column, scale in found if column is not None}
    if not scales:
        return {}
    columns = sorted(scales)
    evidence = table.sample(columns, _SAMPLED_ROWS).evidence(np.array(columns))
    is_coded = ~evidence.textual.any(axis=0) & ~np.isnan(evidence.values).all(axis=0)
    return {
        column: scales[column]
        for column, has_numbers in zip(columns, is_coded, strict=True)
        if not has_numbers or any(kind_of(word) == "number" for word in scales[column])
    }
