"""A result as one matrix."""

import shutil
import tempfile
from collections.abc import Iterable
from typing import IO, cast

import numpy as np

from pcatool.errors import PcaError
from pcatool.io.output.frames import Frame
from pcatool.io.output.serialiser import Serialised, Serialiser
from pcatool.io.output.targets import Target, write_failures
from pcatool.wording import listed

_HELD_BYTES = 8 << 20


def write_npy(target: Target, serialiser: Serialiser, blocks: Iterable[Serialised]) -> list[str]:
    """The header counts the rows, so they wait in a temporary file."""
    rows, dtype = 0, None
    with write_failures(target.name), tempfile.SpooledTemporaryFile(_HELD_BYTES) as waiting:
        for frame in (block.data for block in blocks):
            labels = _count_labels(target.name, frame)
            matrix = np.hstack(frame.parts[labels:])
            if dtype and not np.can_cast(matrix.dtype, dtype):
                cause = "the first input gives float32 and a later one float64, and an array has one type"
                raise PcaError(f"{target.name}: {cause}", "name a float64 input first")
            rows, dtype = rows + len(matrix), dtype or matrix.dtype
            waiting.write(np.ascontiguousarray(matrix, dtype).reshape(-1).view(np.uint8).data)
        stream = cast(IO[bytes], target)
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": (rows, matrix.shape[1])}
        np.lib.format.write_array_header_1_0(stream, header)
        waiting.seek(0)
        shutil.copyfileobj(waiting, stream, _HELD_BYTES)
    lost = listed([name or "the row names" for name in frame.names[:labels]])
    return [f".npy holds only numbers, so it lacks {lost}; the rows keep their order"] if labels else []


def _count_labels(name: str, frame: Frame) -> int:
    """They come first. Other columns that are no numbers are results, which must not be lost."""
    are_numbers = [isinstance(part, np.ndarray) for part in frame.parts]
    if not are_numbers[-1] or are_numbers != sorted(are_numbers):
        cause = "this result is not a matrix of numbers, and .npy holds nothing else"
        raise PcaError(f"{name}: {cause}", "write .csv, .parquet or .jsonl instead")
    return are_numbers.index(True)
