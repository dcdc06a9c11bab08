"""Exact, fast principal component analysis of tables."""

from typing import TYPE_CHECKING

from pcatool.errors import PcaError, PcaWarning

if TYPE_CHECKING:
    from pcatool.api import PCA, fit, load

__all__ = ["PCA", "PcaError", "PcaWarning", "fit", "load"]
__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    # The Python interface needs pandas, which the command must not wait for.
    if name in __all__:
        import importlib

        return getattr(importlib.import_module("pcatool.api"), name)
    raise AttributeError(f"module 'pcatool' has no attribute {name!r}")
