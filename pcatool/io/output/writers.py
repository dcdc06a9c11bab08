"""Joining serialised blocks into one file of text, Parquet or Arrow."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from pcatool.io.output.frames import Frame, concatenated
from pcatool.io.output.serialiser import Serialised, Serialiser
from pcatool.io.output.targets import Target

_ROW_GROUP_BYTES, _WIDE_ROW_GROUP_BYTES = 6 << 20, 128 << 20
_GUARD_WARNING = "text that a spreadsheet would run as a formula got a leading apostrophe; --raw-text turns this off"


def write_lines(target: Target, serialiser: Serialiser, blocks: Iterable[Serialised]) -> list[str]:
    guarded = False
    for number, block in enumerate(blocks):
        if not number and serialiser.delimiter:
            header, guarded = serialiser.header(block.names)
            target.write(header)
        target.write(block.data)
        guarded |= block.guarded
    return [_GUARD_WARNING] if guarded else []


def write_parquet(target: Target, serialiser: Serialiser, blocks: Iterable[Serialised]) -> list[str]:
    import pyarrow.parquet as pq

    batches = _row_groups(blocks)
    schema = (first := next(batches)).schema
    # Scores neither repeat nor compress, and trying takes six times as long as writing them.
    labels = [field.name for field in schema if not (pa.types.is_floating(field.type) or field.type.num_fields)]
    writer = pq.ParquetWriter(
        pa.PythonFile(target, mode="w"),
        schema,
        use_dictionary=labels,
        write_statistics=labels,
        compression=dict.fromkeys(labels, "snappy"),
        write_page_checksum=True,
    )
    return _write_batches(writer, schema, chain([first], batches))


def write_arrow(target: Target, serialiser: Serialiser, blocks: Iterable[Serialised]) -> list[str]:
    batches = _row_groups(blocks)
    first = next(batches)
    # An Arrow file cannot change a dictionary between batches.
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in first.schema.types]
    schema = pa.schema(zip(first.schema.names, plain, strict=True))
    return _write_batches(pa.ipc.new_file(pa.PythonFile(target, mode="w"), schema), schema, chain([first], batches))


def _write_batches(writer: Any, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> list[str]:
    for batch in batches:
        writer.write_batch(batch if batch.schema == schema else batch.cast(schema))
    writer.close()
    return []


def _row_groups(blocks: Iterable[Serialised]) -> Iterator[pa.RecordBatch]:
    pending: list[Frame] = []
    size = 0
    for block in blocks:
        pending.append(block.data)
        size += sum(part.nbytes for part in block.data.parts)
        # Every column of every group has a fixed cost, so wide tables get taller groups.
        if size >= min(max(_ROW_GROUP_BYTES, 4096 * len(block.names)), _WIDE_ROW_GROUP_BYTES):
            yield concatenated(pending).record_batch()
            pending, size = [], 0
    if pending:
        yield concatenated(pending).record_batch()
