"""Joining encoded blocks into one file of each format."""

from collections.abc import Iterable
from typing import Any, Protocol

import pyarrow as pa

from pcatool.errors import PcaError
from pcatool.io.output.frames import Encoded, Encoding, Frame, concatenated
from pcatool.io.output.targets import Target

_ROW_GROUP_BYTES, _WIDE_ROW_GROUP_BYTES = 6 << 20, 128 << 20


class Writer(Protocol):
    guarded: bool

    def write(self, encoded: Encoded) -> None: ...

    def close(self) -> None: ...


def write_all(target: Target, encoding: Encoding, blocks: Iterable[Encoded]) -> bool:
    """Returns whether any text got an apostrophe."""
    writer = _writer_for(target, encoding)
    for encoded in blocks:
        writer.write(encoded)
    writer.close()
    return writer.guarded


def _writer_for(target: Target, encoding: Encoding) -> Writer:
    if encoding.is_text:
        return _TextWriter(target, encoding)
    if encoding.format == "xlsx":
        from pcatool.io.output.xlsx import SheetWriter

        return SheetWriter(target)
    return _ColumnarWriter(target, encoding.format)


class _TextWriter:
    def __init__(self, target: Target, encoding: Encoding) -> None:
        self._target, self._encoding, self._started = target, encoding, False
        self.guarded = False

    def write(self, encoded: Encoded) -> None:
        if not self._started:
            header, self.guarded = self._encoding.header(encoded.names)
            self._target.write(header)
            self._started = True
        self._target.write(encoded.data)
        self.guarded |= encoded.guarded

    def close(self) -> None:
        pass


class _ColumnarWriter:
    guarded = False

    def __init__(self, target: Target, kind: str) -> None:
        self._target, self._kind = target, kind
        self._pending: list[Frame] = []
        self._pending_bytes = 0
        self._writer: Any = None
        self._schema: pa.Schema = None

    def write(self, encoded: Encoded) -> None:
        frame: Frame = encoded.data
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
            sink, schema, use_dictionary=labels, write_statistics=labels, compression=dict.fromkeys(labels, "snappy")
        )

    def _flush(self) -> None:
        frames, self._pending, self._pending_bytes = self._pending, [], 0
        if not frames:
            return
        try:
            batch = concatenated(frames).record_batch()
            if self._writer is None:
                self._open(batch.schema)
            batch = batch if batch.schema == self._schema else batch.cast(self._schema)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise PcaError(
                f"{self._target.name}: the labels do not fit one type per column: {error}",
                "write CSV instead, or leave the column out with -x",
            ) from None
        self._writer.write_batch(batch)

    def close(self) -> None:
        self._flush()
        self._writer.close()
