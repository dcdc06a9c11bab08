"""The format of a result, and the share of writing it that the workers do."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import UsageError
from pcatool.io import arrays, formulas
from pcatool.io.output.catalogue import TABLE_FORMATS, TABLE_NAMES, OutputFormat, ending_of
from pcatool.io.output.frames import Frame, json_numbers, rounded
from pcatool.io.output.targets import Target
from pcatool.settings import Writing

if TYPE_CHECKING:
    from pcatool.io.output.anndata import Embedding


class Serialised(NamedTuple):
    data: Any  # Text as bytes; for the other formats, the frame.
    names: Sequence[str]
    guarded: bool = False  # Whether any text got an apostrophe.


@dataclass(frozen=True)
class Serialiser:
    format: OutputFormat
    codec: str | None
    writing: Writing
    delimiter: str  # Empty unless it is delimited text.
    embedding: Embedding | None = None  # For a format that `holds_model`.

    def write(self, target: Target, blocks: Iterable[Serialised]) -> list[str]:
        """Returns warnings. A format's libraries are loaded only here."""
        module, _, function = self.format.writer.partition(".")
        warnings: list[str] = getattr(import_module(f"{__package__}.{module}"), function)(target, self, blocks)
        return warnings

    def serialise(self, frame: Frame) -> Serialised:
        if digits := self.writing.digits:
            parts = [rounded(part, digits) if isinstance(part, np.ndarray) else part for part in frame.parts]
            frame = Frame(frame.names, parts)
        if self.format.name == "jsonl":
            from pcatool.io.output.json_lines import json_lines

            return Serialised(self._packed(json_lines(frame) if frame.rows else b""), frame.names)
        if not self.delimiter:
            return Serialised(frame.detached(), frame.names)
        if not frame.rows:
            return Serialised(b"", frame.names)
        # Every column's text ends in the delimiter; the last of each row then becomes the line end.
        columns, guarded = [], False
        for part in frame.parts:
            if isinstance(part, np.ndarray):
                columns.append(self._number_rows(part))
            else:
                cells, changed = self._cells(part)
                columns += [cells, self.delimiter]
                guarded |= changed
        text, offsets = arrays.text_parts(columns[0] if len(columns) == 1 else arrays.joined(columns, ""))
        text[offsets[1:] - 1] = ord("\n")
        if len(frame.names) == 1:  # An empty line would be no row at all.
            text = np.insert(text, np.repeat(offsets[:-1][np.diff(offsets) == 1], 2), ord('"'))
        return Serialised(self._packed(text), frame.names, guarded)

    def header(self, names: Sequence[str]) -> tuple[Array | bytes, bool]:
        cells, guarded = self._cells(arrays.texts_of(names))
        return self._packed((self.delimiter.join(cells.to_pylist()) + "\n").encode()), guarded

    def _number_rows(self, matrix: Array) -> pa.Array:
        """Cut from JSON, since orjson is the quickest to find the shortest digits that round-trip."""
        listing = json_numbers(matrix)
        if b"n" in listing:
            listing = listing.replace(b"null", b"")
        text = np.frombuffer(listing, np.uint8)[1:].copy()
        text[-1] = ord(",")
        commas = np.flatnonzero(text == ord(","))
        if self.delimiter != ",":
            text[commas] = ord(self.delimiter)
        return arrays.texts_over(text, np.append(0, commas[matrix.shape[1] - 1 :: matrix.shape[1]] + 1))

    def _cells(self, column: pa.Array) -> tuple[pa.Array, bool]:
        texts, guarded = arrays.as_texts(column), False
        if not self.writing.raw_text:
            texts, guarded = formulas.guarded(texts)
        if arrays.holds_any(texts, b'"\n\r#' + self.delimiter.encode()):
            needs_quotes = arrays.matches(texts, f'^#|["\r\n{re.escape(self.delimiter)}]')
            texts = arrays.choose(needs_quotes, arrays.joined(['"', arrays.replaced(texts, '"', '""'), '"'], ""), texts)
        return texts, guarded

    def _packed(self, text: Array | bytes) -> Array | bytes:
        # Every one of these formats allows compressed blocks to follow each other, so workers can make them.
        if self.codec == "xz":
            import lzma

            return lzma.compress(bytes(text), preset=1)
        if self.codec == "bz2":
            import bz2

            return bz2.compress(bytes(text))
        if self.codec == "zstd":
            from compression import zstd

            setting = zstd.CompressionParameter
            return bytes(zstd.compress(text, options={setting.compression_level: 1, setting.checksum_flag: 1}))
        return pa.Codec(self.codec, 1).compress(text, asbytes=True) if self.codec else text


def serialiser_for(
    location: str, writing: Writing, offered: str = TABLE_NAMES, *, of_scores: bool = False
) -> Serialiser:
    """By the extension; `--output-format` serves where that says nothing. A refusal lists the `offered` names."""
    ending = ending_of(location)
    kind = TABLE_FORMATS.get(ending.extension) or TABLE_FORMATS[writing.output_format or "csv"]
    serialiser = Serialiser(kind, ending.codec, writing, kind.delimiter)
    if kind.holds_model and not of_scores:
        cause = f"{location}: .{kind.name} is only for the scores of `fit` and `transform`, on one model's components"
        raise UsageError(cause, f"for this table, use {offered}")
    if ending.is_foreign or (ending.codec and not kind.has_lines):
        raise UsageError(
            f"{location}: pcatool does not write tables in this format", ending.advice, f"for a table, use {offered}"
        )
    return serialiser
