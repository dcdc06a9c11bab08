"""Random tables in random dialects, with and without one fault: the right answer, or an error."""

import csv
import gzip
import io

import numpy as np
import pytest

from tests.support import close, components, full_svd, write

WORDS = ["plain", "two words", "a,b", "x;y", 'say "hi"', "line\nbreak", "Zoë", "tab\there", "#7", "p|q", "it's"]


def random_table(random):
    rows, columns = int(random.integers(12, 90)), int(random.integers(2, 7))
    values = np.round(random.normal(size=(rows, columns)) * random.uniform(1, 500, columns), 2)
    words = WORDS if random.random() < 0.5 else WORDS[:2]
    labels = [f"{random.choice(words)}{row}" for row in range(rows)]
    delimiter, line_end = random.choice(list(",;\t|")), random.choice(["\n", "\r\n", "\r"])
    decimal = random.choice([".", ","])
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    place = int(random.integers(columns + 1))

    def line(label, cells):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=int(quoting)).writerow([*cells[:place], label, *cells[place:]])
        return text.getvalue().removesuffix("\r\n") + line_end

    lines = [line("name", [f"v{column}" for column in range(columns)])]
    lines += [
        line(label, [f"{value:.2f}".replace(".", decimal) for value in row])
        for label, row in zip(labels, values, strict=True)
    ]
    return values, labels, lines, delimiter, line_end


def saved(random, text):
    data = text.encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return write("t.csv", gzip.compress(data) if random.random() < 0.2 else data)


@pytest.mark.parametrize("seed", range(150))
def test_any_dialect_is_read_rightly(pca, small_blocks, seed):
    random = np.random.default_rng(seed)
    values, labels, lines, delimiter, line_end = random_table(random)
    for extra in ("", "# a remark", delimiter * values.shape[1]):
        if random.random() < 0.3:
            lines.insert(int(random.integers(len(lines) + 1)), extra + line_end)
    small_blocks(int(random.integers(1, 120)))
    result = pca("fit", saved(random, "".join(lines)))
    assert [row[0] for row in result.rows[1:]] == labels
    close(components(result.table), full_svd(values).scores[:, :2], 1e-6)


@pytest.mark.parametrize("seed", range(300))
def test_one_fault_is_never_misread(pca, small_blocks, seed):
    random = np.random.default_rng(seed)
    values, _, lines, delimiter, line_end = random_table(random)
    row = int(random.choice([1, len(lines) - 1, random.integers(1, len(lines))]))
    line, fault = lines[row], seed % 5
    if fault == 0:
        at = int(random.choice([0, line.index(delimiter) + 1, random.integers(len(line) - len(line_end))]))
        lines[row] = line[:at] + '"' + line[at:]
    elif fault == 1:
        lines[row] = line[: line.rindex(delimiter)] + line_end
    elif fault == 2:
        lines[row] = f"9{delimiter}{line}"
    elif fault == 3:
        lines[row] = line.replace(line_end, "") if row < len(lines) - 1 else line + "end"
    else:
        # A cut inside a row's last cell leaves a valid table, so the cut comes before that.
        lines[row:], values = [line[: random.integers(1, line.rindex(delimiter) + 1)]], values[:row]
    small_blocks(int(random.choice([1, random.integers(1, 120), 100_000])))
    result = pca("fit", saved(random, "".join(lines)), code=None)
    if result.code:
        assert result.code == 1 and "t.csv" in result.err
    else:
        close(components(result.table), full_svd(values).scores[:, :2], 1e-6)
