"""Rows of a result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays


class Frame(NamedTuple):
    """`parts` are Arrow columns and float matrices, left to right; NaN is written as an empty cell."""

    names: Sequence[str]
    parts: Sequence[pa.Array | Array]

    @property
    def rows(self) -> int:
        return len(self.parts[0])

    def head(self, rows: int | None) -> Frame:
        return Frame(self.names, [part[:rows] for part in self.parts])

    def detached(self) -> Frame:
        """For keeping. A part may be a view of a whole block, which would then stay in memory with it.

        Matrices are laid out by columns, as their writers want them.
        """
        return Frame(self.names, [_detached(part) for part in self.parts])

    def cells(self) -> list[list[object]]:
        """Row by row: results as floats, labels as text."""
        parts = [
            part.tolist()
            if isinstance(part, np.ndarray)
            else [[text or ""] for text in arrays.as_texts(part).to_pylist()]
            for part in self.parts
        ]
        return [[cell for cells in row for cell in cells] for row in zip(*parts, strict=True)]

    def record_batch(self) -> pa.RecordBatch:
        columns = []
        for part in self.parts:
            if isinstance(part, np.ndarray):
                part = np.ascontiguousarray(part.T)
                gappy = np.isnan(part).any()
                columns += [arrays.from_numpy(column, column == column if gappy else None) for column in part]
            else:
                columns.append(part)
        return pa.RecordBatch.from_arrays(columns, names=list(self.names))


def _detached(part: pa.Array | Array) -> pa.Array | Array:
    if not isinstance(part, np.ndarray):
        return pa.concat_arrays([part])
    return part if part.base is None and part.flags.f_contiguous else part.copy(order="F")


def concatenated(frames: Sequence[Frame]) -> Frame:
    if len(frames) == 1:
        return frames[0]
    parts = [
        np.concatenate(same) if isinstance(same[0], np.ndarray) else pa.concat_arrays(same)
        for same in zip(*(frame.parts for frame in frames), strict=True)
    ]
    return Frame(frames[0].names, parts)


def vectors(matrix: Array) -> pa.Array:
    """Each row as one fixed-size list."""
    values, present = arrays.from_numpy(matrix.reshape(-1)), ~np.isnan(matrix[:, 0])
    validity = None if present.all() else arrays.bits(present)
    return pa.Array.from_buffers(pa.list_(values.type, matrix.shape[1]), len(matrix), [validity], children=[values])


def json_numbers(values: Array) -> bytes:
    """One flat JSON array, with null for NaN. Adding 0 turns -0.0 into 0.0."""
    return orjson.dumps(values.reshape(-1) + 0, option=orjson.OPT_SERIALIZE_NUMPY)


@np.errstate(all="ignore")
def rounded(values: Array, digits: int) -> Array:
    """To this many significant digits."""
    wide = values.astype(np.float64)
    places = np.nan_to_num(digits - 1 - np.floor(np.log10(np.abs(wide))), posinf=0, neginf=0)
    power = 10.0 ** np.abs(places)
    result = np.where(places >= 0, np.round(wide * power) / power, np.round(wide / power) * power)
    inexact = (np.abs(places) > 22) | (digits > 15)  # Larger powers of ten are not floats.
    result[inexact] = [float(f"{value:.{digits}g}") for value in wide[inexact].tolist()]
    return np.asarray(result.astype(values.dtype))
