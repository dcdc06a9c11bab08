"""Files of a format with a footer, joined as `cat` joins them: the last footer would describe the first file's rows."""

import re

import pyarrow as pa

from pcatool.errors import PcaError

_STEP = 1 << 22


def refuse_joined(name: str, file: pa.NativeFile, magic: bytes, unexplained: range) -> None:
    """`unexplained` lies between the footer and the last rows it knows of. A file opens and ends in `magic`."""
    if places_of(2 * magic, file, unexplained):
        raise joined_files(name)


def places_of(mark: bytes, file: pa.NativeFile, within: range) -> list[int]:
    """The offsets at which `mark` starts."""
    places = []
    for start in within[::_STEP]:
        data = file.read_at(min(_STEP, within.stop + 1 - start) + len(mark) - 1, start)
        places += [start + found.start() for found in re.finditer(re.escape(mark), data)]
    return places


def joined_files(name: str) -> PcaError:
    return PcaError(
        f"{name} holds more than one table, end to end", "keep each in a file of its own, and name them all"
    )
