"""Files of a format with a footer, joined as `cat` joins them: the last footer would describe the first file's rows."""

import pyarrow as pa

from pcatool.errors import PcaError

_STEP = 1 << 22


def refuse_joined(name: str, file: pa.NativeFile, magic: bytes, unexplained: range) -> None:
    """`unexplained` lies between the footer and the last rows it knows of. A file opens and ends in `magic`."""
    for start in unexplained[::_STEP]:
        if 2 * magic in file.read_at(min(_STEP, unexplained.stop - start) + 2 * len(magic), start):
            raise joined_files(name)


def joined_files(name: str) -> PcaError:
    return PcaError(
        f"{name} holds more than one table, end to end", "keep each in a file of its own, and name them all"
    )
