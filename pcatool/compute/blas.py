"""The threads of the linear algebra libraries."""

import sys
from functools import cache
from typing import Any


def blas() -> Any:
    """threadpoolctl's handle on them. Finding them takes a millisecond, and scipy adds one of its own."""
    return _found("scipy.linalg" in sys.modules)


@cache
def _found(has_scipy: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def blas_threads(otherwise: int) -> int:
    return max((library.num_threads for library in blas().lib_controllers), default=otherwise)
