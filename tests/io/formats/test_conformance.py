"""One table gives the same roles, missing cells, labels and scores in every format, however it arrives."""

import datetime
import gzip
import json
import os
import struct
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import pcatool
from tests.support import arrow_file, close, components, full_svd, planted, write

ROWS = 12
VALUES = planted(ROWS, 4) * 10
VALUES[:, 1:] = np.column_stack([VALUES[:, 1].round(), VALUES[:, 2].round(2), VALUES[:, 3].round(3)])
VALUES[[2, 4, 6, 8], [0, 1, 2, 3]] = np.nan
COMPLETE = ~np.isnan(VALUES).any(axis=1)
CODED = np.where(np.isnan(VALUES) & (np.arange(4) == 2), -99.99, VALUES)
LABELS = {
    "sample_id": [70 - 3 * row for row in range(ROWS)],
    "name": [f'Zoë, "{row}"' for row in range(ROWS)],
    "code": [f"{7 * row:03}" for row in range(ROWS)],
    "site": pd.Categorical(["north", "south", "west"] * 4),
    "day": [datetime.date(2026, 1, 1 + row) for row in range(ROWS)],
    "ok": [True, False, True] * 4,
}
FEATURES = {
    "real": VALUES[:, 0],
    "whole": pd.array(VALUES[:, 1], "Int64"),
    "decimal": [Decimal(f"{value:.2f}") for value in CODED[:, 2]],
    "text": ["NA" if np.isnan(value) else str(value) for value in VALUES[:, 3]],
}
TABLE = pd.DataFrame(LABELS | FEATURES | {"empty": np.nan})
ROLES = dict.fromkeys(LABELS, "label") | dict.fromkeys(FEATURES, "feature") | {"empty": "ignored"}
# For formats with nothing but numbers, text and dates.
PLAIN = TABLE.astype({"site": str, "ok": str, "whole": float, "decimal": float})
LISTED = pd.DataFrame(LABELS | {"vector": list(CODED)})
LISTED_ROLES = dict.fromkeys(LABELS, "label") | {f"vector[{at}]": "feature" for at in range(4)}
BARE_ROLES = {f"column_{at}": "feature" for at in range(1, 5)}


def arrow_stream(name):
    with pa.ipc.new_stream(name, pa.Schema.from_pandas(TABLE)) as writer:
        writer.write_table(pa.table(TABLE), max_chunksize=5)


def json_lines(name, rows, gap="null"):
    write(name, "".join(json.dumps(row, default=str).replace("NaN", gap) + "\n" for row in rows))


def records(frame):
    return frame.astype({"decimal": float, "whole": float}).to_dict("records")


def printed(name, show, **options):
    LISTED.assign(vector=[show(vector) for vector in CODED]).to_csv(name, index=False, **options)


def sas7bdat(name):
    """No Python library writes these. This is the plainest kind: 32 bits, a page of descriptions and one of rows."""
    columns = [
        cells.to_numpy(float).astype("<f8")
        if cells.dtype.kind in "if"
        else np.array([(day - datetime.date(1960, 1, 1)).days for day in cells], "<f8")
        if column == "day"
        else np.array([cell.encode().ljust(24) for cell in cells])
        for column, cells in PLAIN.items()
    ]
    rows, page, count = np.rec.fromarrays(columns), 4096, len(columns)
    words = b" " * 28 + b"".join(word.encode().ljust(12) for word in [*PLAIN, "DATE"])
    names = b"".join(struct.pack("<3H2x", 0, 28 + 12 * at, len(word)) for at, word in enumerate(PLAIN))
    fields = rows.dtype.fields.values()
    kinds = b"".join(struct.pack("<2I2xBx", at, kind.itemsize, 1 + (kind.kind == "S")) for kind, at in fields)
    parts = [
        b"\xf7\xf7\xf7\xf7" + struct.pack("<16x2I32xI", rows.itemsize, ROWS, ROWS).ljust(476, b"\0"),
        b"\xf6\xf6\xf6\xf6" + struct.pack("<I4x", count),
        struct.pack("<iH", -3, len(words) - 4) + words[2:] + bytes(4),
        struct.pack("<iH6x", -1, len(names) + 8) + names + bytes(8),
        struct.pack("<iH6x", -4, len(kinds) + 8) + kinds + bytes(8),
        *(struct.pack("<i30x3H12x", -1026, 0, 28 + 12 * count, 4 * (column == "day")) for column in PLAIN),
    ]
    starts = np.cumsum([512, *map(len, parts)])
    pointers = b"".join(struct.pack("<2I4x", at, len(part)) for at, part in zip(starts, parts, strict=False))
    header = bytearray(1024)
    header[12:40] = bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011 2222002222010231")
    header[70], header[196:208], header[216:224] = 20, struct.pack("<3I", 1024, page, 2), b"9.0401M0"
    described = (struct.pack("<16x3H2x", 0, len(parts), len(parts)) + pointers).ljust(512, b"\0") + b"".join(parts)
    filled = struct.pack("<16x3H2x", 0x100, ROWS, 0) + rows.tobytes()
    write(name, bytes(header) + described.ljust(page, b"\0") + filled.ljust(page, b"\0"))


class Format(NamedTuple):
    write: Callable[[str], object]
    roles: dict[str, str] = ROLES
    options: tuple[str, ...] = ()

    @property
    def labels(self):
        return [name for name, role in self.roles.items() if role == "label"]


# A new format is one line: a file's name, and how to write the table there.
FILES = {
    "t.csv": Format(lambda name: TABLE.to_csv(name, index=False)),
    "t.tsv.gz": Format(lambda name: TABLE.to_csv(name, index=False, sep="\t")),
    "t.csv.zip": Format(lambda name: TABLE.to_csv(name, index=False)),
    "t.parquet": Format(lambda name: TABLE.to_parquet(name, row_group_size=5)),
    "spark.parquet": Format(lambda name: pq.write_table(pa.table(TABLE), name, flavor="spark", store_schema=False)),
    "t.arrow": Format(lambda name: arrow_file(pa.table(TABLE), name)),
    "t.arrows": Format(arrow_stream),
    "t.xlsx": Format(lambda name: TABLE.to_excel(name, index=False)),
    "t.sav": Format(lambda name: pyreadstat.write_sav(PLAIN, name, row_compress=True)),
    "t.zsav": Format(lambda name: pyreadstat.write_sav(PLAIN, name, compress=True)),
    "t.dta": Format(lambda name: pyreadstat.write_dta(PLAIN, name)),
    "t.xpt": Format(lambda name: pyreadstat.write_xport(PLAIN, name)),
    "t.sas7bdat": Format(sas7bdat),
    "objects.jsonl": Format(lambda name: json_lines(name, records(TABLE))),
    "nan.jsonl": Format(lambda name: json_lines(name, records(TABLE), "NaN")),
    "arrays.jsonl": Format(lambda name: json_lines(name, [[*TABLE], *([*row.values()] for row in records(TABLE))])),
    "bare.jsonl": Format(lambda name: json_lines(name, CODED.tolist()), BARE_ROLES),
    "t.npy": Format(lambda name: np.save(name, CODED), BARE_ROLES),
    "lone.npz": Format(lambda name: np.savez(name, CODED), BARE_ROLES),
    "t.npz": Format(lambda name: np.savez_compressed(name, y=COMPLETE, X=CODED), BARE_ROLES, ("--sheet", "X")),
    "lists.parquet": Format(LISTED.to_parquet, LISTED_ROLES),
    "lists.jsonl": Format(
        lambda name: json_lines(name, LISTED.assign(vector=CODED.tolist()).to_dict("records")), LISTED_ROLES
    ),
    "lists.csv": Format(lambda name: printed(name, lambda vector: vector.tolist()), LISTED_ROLES),
    "lists.tsv": Format(lambda name: printed(name, lambda vector: vector.tolist(), sep="\t"), LISTED_ROLES),
    "numpy.csv": Format(lambda name: printed(name, lambda row: np.array2string(row, 50, 17)), LISTED_ROLES),
}
OBJECTS = {"DataFrame": lambda frame: frame, "Arrow table": pa.table}
CODE = "--na-value=-99.99"


@pytest.fixture(scope="module")
def written():
    return {}


@pytest.fixture(params=FILES)
def file(request, written):
    name = request.param
    if name not in written:
        FILES[name].write(name)
        written[name] = Path(name).read_bytes()
    return write(name, written[name])


def check_scores(scores, labels):
    assert list(scores) == [*labels, "PC1", "PC2"]
    for name in labels:
        assert [str(label).lower() for label in scores[name]] == [str(label).lower() for label in LABELS[name]]
    assert np.isnan(components(scores)[~COMPLETE]).all()
    close(components(scores)[COMPLETE], full_svd(VALUES[COMPLETE]).scores[:, :2])


def check_run(pca, file, *command):
    result = pca(*command, *FILES[file].options, "-o", "s.csv")
    assert "4 rows of 12" in result.err
    check_scores(pd.read_csv("s.csv", dtype=dict.fromkeys(LABELS, str)), FILES[file].labels)


def test_roles_labels_and_scores(pca, file):
    columns = pca.json("columns", file, *FILES[file].options)["columns"]
    assert {column["name"]: column["role"] for column in columns} == FILES[file].roles
    check_run(pca, file, "fit", file, CODE)


def test_from_a_pipe_and_compressed(pca, file):
    data = Path(file).read_bytes()
    for command, content in ((["fit", CODE, "--save-model"], gzip.compress(data)), (["transform", "-m"], data)):
        reading, writing = os.pipe()
        with open(reading, "rb"):
            with open(writing, "wb") as pipe:
                pipe.write(content)
            check_run(pca, file, *command, "m.json", f"/dev/fd/{reading}")


@pytest.mark.parametrize("cells", [1, 50])
def test_any_block_size(pca, file, small_blocks, cells):
    small_blocks(cells)
    check_run(pca, file, "fit", file, CODE)


def test_a_file_that_is_cut_or_doubled_never_loses_rows_in_silence(pca, file):
    data, options = Path(file).read_bytes(), FILES[file].options
    write(file, data[:-8])
    assert file in pca.error("fit", file, *options)
    write(file, data + data)
    result = pca("columns", file, *options, "--json", code=None)
    assert result.code == 1 or json.loads(result.out)["rows_read"] == 2 * ROWS


@pytest.mark.filterwarnings("ignore::pcatool.PcaWarning")
@pytest.mark.parametrize("kind", OBJECTS)
def test_an_object(kind):
    data = OBJECTS[kind](TABLE)
    check_scores(pcatool.fit(data, na_values=["-99.99"]).transform(data), list(LABELS))
