"""Joining serialised blocks into one file of each format."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from pcatool.io.output.frames import Frame, concatenated
from pcatool.io.output.serialiser import Serialised, Serialiser
from pcatool.io.output.targets import Target

_ROW_GROUP_BYTES, _WIDE_ROW_GROUP_BYTES = 6 << 20, 128 << 20
_GUARD_WARNING = "text that a spreadsheet would run as a formula got a leading apostrophe; --raw-text turns this off"


def write_all(target: Target, serialiser: Serialiser, blocks: Iterable[Serialised]) -> list[str]:
    """Returns warnings."""
    if serialiser.has_lines:
        return [_GUARD_WARNING] if _write_text(target, serialiser, blocks) else []
    if serialiser.format == "npy":
        from pcatool.io.output.npy import write_npy

        return write_npy(target, (block.data for block in blocks))
    if serialiser.format == "xlsx":
        from pcatool.io.output.xlsx import SheetWriter

        writer: SheetWriter | _ColumnarWriter = SheetWriter(target)
    else:
        writer = _ColumnarWriter(target, serialiser.format)
    for block in blocks:
        writer.write(block.data)
    writer.close()
    return []


def _write_text(target: Target, serialiser: Serialiser, blocks: Iterable[Serialised]) -> bool:
    guarded = False
    for number, block in enumerate(blocks):
        if not number and serialiser.is_text:
            header, guarded = serialiser.header(block.names)
            target.write(header)
        target.write(block.data)
        guarded |= block.guarded
    return guarded


class _ColumnarWriter:
    def __init__(self, target: Target, kind: str) -> None:
        self._target, self._kind = target, kind
        self._pending: list[Frame] = []
        self._pending_bytes = 0
        self._writer: Any = None
        self._schema: pa.Schema = None

    def write(self, frame: Frame) -> None:
        self._pending.append(frame)
        self._pending_bytes += sum(part.nbytes for part in frame.parts)
        # Every column of every group has a fixed cost, so wide tables get taller groups.
        if self._pending_bytes >= min(max(_ROW_GROUP_BYTES, 4096 * len(frame.names)), _WIDE_ROW_GROUP_BYTES):
            self._flush()

    def _open(self, schema: pa.Schema) -> None:
        sink = pa.PythonFile(self._target, mode="w")
        if self._kind == "arrow":  # An Arrow file cannot change a dictionary between batches.
            plain = [field.type.value_type if pa.types.is_dictionary(field.type) else field.type for field in schema]
            self._schema = pa.schema(zip(schema.names, plain, strict=True))
            self._writer = pa.ipc.new_file(sink, self._schema)
            return
        import pyarrow.parquet as pq

        # Scores neither repeat nor compress, and trying takes six times as long as writing them.
        labels = [field.name for field in schema if not (pa.types.is_floating(field.type) or field.type.num_fields)]
        self._schema = schema
        self._writer = pq.ParquetWriter(
            sink,
            schema,
            use_dictionary=labels,
            write_statistics=labels,
            compression=dict.fromkeys(labels, "snappy"),
            write_page_checksum=True,
        )

    def _flush(self) -> None:
        frames, self._pending, self._pending_bytes = self._pending, [], 0
        if not frames:
            return
        batch = concatenated(frames).record_batch()
        if self._writer is None:
            self._open(batch.schema)
        self._writer.write_batch(batch if batch.schema == self._schema else batch.cast(self._schema))

    def close(self) -> None:
        self._flush()
        self._writer.close()
