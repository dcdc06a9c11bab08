"""Random tables in random dialects, with and without one fault: the right answer, or an error."""

import csv
import gzip
import io
import json
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from tests.support import close, components, full_svd, write

WORDS = ["plain", "two words", "a,b", "x;y", 'say "hi"', "line\nbreak", "Zoë", "tab\there", "#7", "p|q", "it's"]
NUMBER_LIKE_LABELS = ["2,3", "1.250", "1,250", "192.168.100.101", "1.234,5", "12%", "$3", "1 000"]
NAMES = ["x", "mass (g)", "T", "pH", "year", "mean", "N", "time", "v2", "CO2", "level_1", "max", "a b", "m", "group"]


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
    fault, intact = seed % 5, list(lines)
    row = max(row, 5) if fault == 4 else row  # Enough must be left to fit.
    line = lines[row]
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
        lines[row:], values = [line[: random.integers(1, line.rindex(delimiter) + 1)]], values[: row - 1]
    small_blocks(int(random.choice([1, random.integers(1, 120), 100_000], p=[0.1, 0.3, 0.6])))
    name = saved(random, "".join(lines))
    result = pca("fit", name, code=None)
    if not result.code:
        close(components(result.table), full_svd(values).scores[:, :2], 1e-6)
        return
    # The refusal must name the damaged row, and the same table without the damage must be read.
    first = len("".join(lines[:row]).splitlines()) + 1
    named = int(re.search(r"t\.csv, line (\d+)", pca.complaint(result, "fit", name))[1])
    assert first <= named <= first + len(lines[row].splitlines())
    assert pca.json("fit", saved(random, "".join(intact)))["rows_used"] == len(intact) - 1


def scores_by_id(pca, *arguments):
    table = pca("fit", *arguments, "-k", 1).table
    return table.sort_values("id").PC1.to_numpy()


@pytest.mark.parametrize("seed", range(40))
def test_labels_order_blocks_and_format_change_no_number(pca, small_blocks, seed):
    random = np.random.default_rng(seed)
    rows, places = int(random.integers(6, 200)), int(random.choice([0, 1, 3]))
    values = np.round(random.uniform(1, 900, (rows, 3)) * random.choice([0.1, 1, 50], 3), places)
    frame = pd.DataFrame(values, columns=["x", "y", "z"]).assign(id=random.permutation(rows) * 7)
    expected = full_svd(frame.sort_values("id").iloc[:, :3]).scores[:, 0]
    delimiter, decimal = [(",", "."), (";", "."), ("\t", "."), (";", ",")][seed % 4]
    for _ in range(3):
        small_blocks(int(random.choice([max(8, rows // 2), 2 * rows + 50, 100_000])))
        notes = random.choice(["ok", "fine", "see log", "n.a.", random.choice(NUMBER_LIKE_LABELS)], rows)
        notes[:4] = "ok"
        table = frame.assign(note=notes, spare=random.choice(NUMBER_LIKE_LABELS, rows)).sample(
            frac=1, random_state=random
        )
        table = table[random.permutation(table.columns)]
        table.to_csv("t.csv", sep=delimiter, decimal=decimal, float_format=f"%.{places}f", index=False)
        table.to_parquet("t.parquet")
        options = [random.choice(["-x", "--label"]), "spare", "-j", random.integers(1, 4)]
        options += [
            "--memory",
            random.choice(["16MiB", "1GiB"]),
            *["--decimal", ","] * (decimal == "," and places == 3),
        ]
        for name in ("t.csv", "t.parquet"):
            found = scores_by_id(pca, name, *options)
            close(found * np.sign(found @ expected), expected, 1e-7)


def headerless(random):
    """As people have them: measured, counted or rated, with or without names, and as often as not sorted."""
    rows, columns = int(random.choice([5, 8, 20, 60, 300])), int(random.choice([1, 2, 3, 4, 6, 12]))
    sizes = 10.0 ** random.uniform(0, 3, columns) if random.random() < 0.6 else np.full(columns, 30.0)
    values = [
        lambda: np.round(sizes * (3 + random.normal(size=(rows, columns))), random.integers(3)),
        lambda: np.round(sizes * np.exp(random.normal(size=(rows, 1)) * 1.5 + random.normal(size=(rows, columns)) / 2)),
        lambda: np.round(sizes * random.pareto(1, (rows, columns)), 1),
        lambda: random.integers(1, 6, (rows, columns)),
        lambda: np.round(sizes * np.cumsum(random.random((rows, columns)), axis=0), 2),
    ][random.integers(5)]()
    if random.random() < 0.6:
        values = values[np.argsort(values[:, random.integers(columns)] * random.choice([-1, 1]), kind="stable")]
    names = [[], [f"s{row}" for row in range(rows)], random.choice(["China", "USA", "Peru", "New Zealand", "UK"], rows)]
    lines = [[f"{value:.10g}" for value in row] for row in values]
    return values, [
        [*name, *line] for *name, line in zip(*filter(len, [names[random.integers(3)]]), lines, strict=True)
    ]


def outcomes(pca, tables):
    """How many tables are read with their number of rows, asked about, or misread."""
    counts = Counter()
    for rows, lines in tables:
        result = pca("columns", write("t.csv", "".join(",".join(line) + "\n" for line in lines)), "--json", code=None)
        counts["asked" if result.code else "read" if json.loads(result.out)["rows_read"] == rows else "misread"] += 1
    return counts


def test_tables_without_a_header_keep_their_first_row(pca):
    random = np.random.default_rng(0)
    counts = outcomes(pca, ((len(values), lines) for values, lines in (headerless(random) for _ in range(400))))
    assert counts["misread"] == 0 and counts["asked"] < 8


def test_tables_with_a_header_of_words_are_never_questioned(pca):
    random = np.random.default_rng(1)
    tables = (headerless(random) for _ in range(200))
    named = ((len(values), [random.permutation(NAMES)[: len(lines[0])], *lines]) for values, lines in tables)
    assert outcomes(pca, named) == {"read": 200}
