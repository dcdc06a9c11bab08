"""One table gives the same roles, missing cells, labels and scores in every format."""

import datetime
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pcatool
from tests.support import arrow_file, close, components, full_svd, planted


def arrow_stream(frame, name):
    with pa.ipc.new_stream(name, pa.Schema.from_pandas(frame)) as writer:
        writer.write_table(pa.table(frame), max_chunksize=5)


# A new format is one line: a file's name, and how to write a DataFrame there.
FILES = {
    "t.csv": lambda frame, name: frame.to_csv(name, index=False),
    "t.tsv.gz": lambda frame, name: frame.to_csv(name, index=False, sep="\t"),
    "t.csv.zip": lambda frame, name: frame.to_csv(name, index=False),
    "t.parquet": lambda frame, name: frame.to_parquet(name, row_group_size=5),
    "spark.parquet": lambda frame, name: pq.write_table(pa.table(frame), name, flavor="spark", store_schema=False),
    "t.arrow": lambda frame, name: arrow_file(pa.table(frame), name),
    "t.arrows": arrow_stream,
    "t.xlsx": lambda frame, name: frame.to_excel(name, index=False),
}
OBJECTS = {"DataFrame": lambda frame: frame, "Arrow table": pa.table}

ROWS = 12
VALUES = planted(ROWS, 4) * 10
VALUES[:, 1:] = np.column_stack([VALUES[:, 1].round(), VALUES[:, 2].round(2), VALUES[:, 3].round(3)])
VALUES[[2, 4, 6, 8], [0, 1, 2, 3]] = np.nan
COMPLETE = ~np.isnan(VALUES).any(axis=1)
LABELS = {
    "sample_id": [70 - 3 * row for row in range(ROWS)],
    "name": [f'Zoë, "{row}"' for row in range(ROWS)],
    "code": [f"{7 * row:03}" for row in range(ROWS)],
    "site": pd.Categorical(["north", "south", "west"] * 4),
    "day": [datetime.date(2026, 1, 1 + row) for row in range(ROWS)],
    "ok": [True, False, True] * 4,
}
FEATURES = {
    "float": VALUES[:, 0],
    "whole": pd.array(VALUES[:, 1], "Int64"),
    "decimal": [Decimal(f"{value:.2f}") for value in np.nan_to_num(VALUES[:, 2], nan=-99.99)],
    "text": ["NA" if np.isnan(value) else str(value) for value in VALUES[:, 3]],
}
TABLE = pd.DataFrame(LABELS | FEATURES | {"empty": np.nan})


def check_scores(scores):
    assert list(scores) == [*LABELS, "PC1", "PC2"]
    for name, labels in LABELS.items():
        assert [str(label).lower() for label in scores[name]] == [str(label).lower() for label in labels]
    assert np.isnan(components(scores)[~COMPLETE]).all()
    close(components(scores)[COMPLETE], full_svd(VALUES[COMPLETE]).scores[:, :2])


@pytest.mark.parametrize("name", FILES)
def test_a_file(pca, name):
    FILES[name](TABLE, name)
    roles = {column["name"]: column["role"] for column in pca.json("columns", name)["columns"]}
    assert roles == dict.fromkeys(LABELS, "label") | dict.fromkeys(FEATURES, "feature") | {"empty": "ignored"}
    result = pca("fit", name, "--na-value=-99.99", "-o", "s.csv")
    assert "4 rows of 12 left out" in result.err
    check_scores(pd.read_csv("s.csv", dtype=dict.fromkeys(LABELS, str)))


@pytest.mark.filterwarnings("ignore::pcatool.PcaWarning")
@pytest.mark.parametrize("kind", OBJECTS)
def test_an_object(kind):
    data = OBJECTS[kind](TABLE)
    check_scores(pcatool.fit(data, na_values=["-99.99"]).transform(data))


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_or_doubled_never_loses_rows_in_silence(pca, name):
    FILES[name](TABLE, name)
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[:-8])
    pca.error("fit", name)
    Path(name).write_bytes(data + data)
    result = pca("columns", name, "--json", code=None)
    assert result.code == 1 or json.loads(result.out)["rows_read"] == 2 * ROWS
