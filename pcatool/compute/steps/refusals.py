"""How a step refuses rows that it cannot take."""

import numpy as np

from pcatool.compute.rows import Array
from pcatool.errors import Cure, Remedy

_UNSUITED = "check that the step suits these values"


class UnfitRowError(Exception):
    """A row that a step cannot take; the caller knows where it is in the file."""

    def __init__(self, row: int, column: int | str | None, cause: str, *remedies: Remedy) -> None:
        self.row, self.column, self.cause, self.remedies = row, column, cause, remedies
        self.rows = np.array([row])  # With the others that are unfit as a whole, for the same cause.

    def forget_codes(self) -> None:
        """For a value that an earlier step computed, and that is therefore no code in the file."""
        kept = [one for one in self.remedies if not (isinstance(one, Cure) and "na_values" in one.settings)]
        self.remedies = tuple(kept) or (_UNSUITED,)


def refuse_cells(wrong: Array, values: Array, cause: str, *remedies: Remedy) -> None:
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), wrong.shape[1])
        raise UnfitRowError(row, column, f"{cause}, not {values[row, column]:g}", *remedies)


def as_missing(refused: Array) -> Remedy:
    """For cells that all hold one value, which may be a code."""
    if refused.min() < refused.max():
        return _UNSUITED
    return Cure("if that means missing", na_values=[f"{refused[0]:.15g}"])


def refuse_rows(wrong: Array, cause: str) -> None:
    if wrong.any():
        unfit = UnfitRowError(int(wrong.argmax()), None, cause)
        unfit.rows = np.flatnonzero(wrong)
        raise unfit
