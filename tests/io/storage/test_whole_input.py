"""A reader takes its whole input, or fails with exit code 1."""

import bz2
import gzip
import io
import lzma
import os
import random
import struct
import zipfile
from compression import zstd
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import A_VALUES, A_VARIANCES, A, X, Y, close, parquet, planted, save, variances, write

HEAD, TAIL = A[:12].encode(), A[12:].encode()
PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd.compress}
TABLE = pa.table({"x": X, "y": Y, "name": list("abcde")})


def arrow_bytes(table, new=pa.ipc.new_stream):
    with new(sink := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, max_chunksize=3)
    return sink.getvalue()


def written(save_to):
    save_to(sink := io.BytesIO())
    return sink.getvalue()


@pytest.mark.parametrize("codec", PACKERS)
@pytest.mark.parametrize("seed", range(4))
def test_streams_in_a_row_with_padding_and_empty_ones(pca, monkeypatch, codec, seed):
    chance = random.Random(seed)
    monkeypatch.setattr("pcatool.io.storage.compression._PACKED_BYTES", chance.choice([1, 7, 4096]))
    cuts = sorted(chance.choices(range(len(A)), k=3))
    parts = [A[start:stop].encode() for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    parts.insert(seed, b"")
    padding = 0 if codec == "zstd" else 4 * seed
    close(variances(pca, write("t", b"".join(PACKERS[codec](part) + bytes(padding) for part in parts))), A_VARIANCES)


@pytest.mark.parametrize("codec", PACKERS)
def test_a_later_stream_that_is_damaged_or_cut(pca, codec):
    first, second = PACKERS[codec](HEAD), PACKERS[codec](TAIL)
    for rest in (b"?" + second[1:], second[:1], second[:-1], TAIL):
        assert "damaged or cut off" in pca.error("fit", write("t", first + rest))


def test_a_long_zstd_window(pca):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    close(variances(pca, write("t", packer.compress(A.encode()) + packer.flush())), A_VARIANCES)


def test_arrow_streams_in_a_row(pca):
    close(variances(pca, write("t", arrow_bytes(TABLE[:2]) + arrow_bytes(TABLE[2:]))), A_VARIANCES)
    assert "more than one table" in pca.error("fit", write("t", arrow_bytes(TABLE) + arrow_bytes(TABLE.select([0]))))
    assert "damaged" in pca.error("fit", write("t", arrow_bytes(TABLE) + b"and more"))
    assert "did not finish" in pca.error("fit", write("t", arrow_bytes(TABLE)[:-8]))


SAMPLES = {
    "npy": written(lambda sink: np.save(sink, A_VALUES)),
    "parquet": written(lambda sink: pq.write_table(TABLE, sink, compression=None, store_schema=False)),
    "arrow": arrow_bytes(TABLE, pa.ipc.new_file),
    "stream": arrow_bytes(TABLE),
    "xlsx": written(lambda sink: TABLE.to_pandas().to_excel(sink, index=False)),
    "zip": written(lambda sink: TABLE.to_pandas().to_csv(sink, index=False, compression="zip")),
}


@pytest.mark.parametrize("kind", ["npy", "parquet", "arrow", "xlsx", "zip"])
def test_two_files_end_to_end(pca, kind):
    assert "more than one table" in pca.error("fit", write("t", 2 * SAMPLES[kind]))


@pytest.mark.parametrize("name", ["s.csv.zst", "s.csv.gz", "s.csv.xz", "s.csv.bz2", "s.parquet", "s.xlsx"])
def test_a_flipped_bit_in_our_own_output_is_noticed(pca, name):
    pca("fit", save("t.csv", planted(500, 3)), "-o", name)
    sound = Path(name).read_bytes()
    for at in range(len(sound) // 4, len(sound) // 2, len(sound) // 32):
        pca.error("fit", write(name, sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]))


def mutated(data, chance):
    changed = bytearray(data)
    for at in chance.sample(range(len(data)), chance.choice([1, 1, 3])):
        changed[at] = chance.choice([data[at] ^ 1 << chance.randrange(8), chance.randrange(256)])
    return bytes(changed[: chance.choice([None, None, None, chance.randrange(len(data))])])


@pytest.mark.parametrize("kind", SAMPLES)
def test_random_damage_is_never_a_crash(pca, kind):
    codes = {
        pca("fit", write("t", mutated(SAMPLES[kind], random.Random(seed))), "-o", "s.csv", code=None).code
        for seed in range(50)
    }
    assert {1} <= codes <= {0, 1} and set(os.listdir()) <= {"t", "s.csv"}


def test_random_damage_to_a_sheets_markup_is_never_a_crash(pca):
    frame = pd.DataFrame({"x": X, "y": Y, "z": "=A2*B2"})
    book, codes = zipfile.ZipFile(io.BytesIO(written(frame.to_excel))), set()
    for seed in range(50):
        with zipfile.ZipFile("t.xlsx", "w") as archive:
            for member in book.namelist():
                data = book.read(member)
                archive.writestr(member, mutated(data, random.Random(seed)) if "sheet1" in member else data)
        codes.add(pca("fit", "t.xlsx", "-x", "z", code=None).code)
    assert codes == {0, 1}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\x1c\x15\x0a\x19", b"\x1c\x15\x02\x19"),  # The chunks of doubles are said to hold integers.
        pytest.param(
            *(b"name\x15\x00", b"name\x15\x7e"),  # An unknown codec.
            marks=pytest.mark.skipif(pa.__version__.startswith("26."), reason="Arrow 26 reads such pages as they are"),
        ),
        (b"name", b"n\xffme"),
        (b"\x01\x00\x00\x00c", b"\x01\x00\x00\x00\xff"),  # A label that is not UTF-8.
        (b"\x16\x0a", b"\x16\x7e"),  # 63 rows for 5.
    ],
)
def test_parquet_that_contradicts_itself(pca, old, new):
    assert old in SAMPLES["parquet"]
    name = write("t", SAMPLES["parquet"].replace(old, new))
    assert "damaged" in pca.error("fit", name, "-o", "s.csv", stdin=b"")
    assert os.listdir() == [name]


def test_an_npy_header_cut_anywhere(pca):
    for length in range(7, 130, 9):
        assert "damaged or cut off" in pca.error("fit", write("t", SAMPLES["npy"][:length]))
    short = SAMPLES["npy"][:8] + struct.pack("<H", 30) + SAMPLES["npy"][10:]
    assert "damaged or cut off" in pca.error("fit", write("t", short))


def test_text_inside_parquet_may_look_like_a_joint(pca):
    close(variances(pca, parquet(options={"compression": None}, x=X, y=Y, note=["PAR1PAR1"] * 5)), A_VARIANCES)
