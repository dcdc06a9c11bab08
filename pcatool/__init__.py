"""Exact, fast principal component analysis of tables."""

import sys

TYPE_CHECKING = False  # Until `typing` had loaded, the command would have no handler for signals.
if TYPE_CHECKING:
    from pcatool.api import PCA, GroupedPCA, fit, load
    from pcatool.errors import PcaError, PcaWarning

__all__ = ["PCA", "GroupedPCA", "PcaError", "PcaWarning", "fit", "load"]
__version__ = "0.4.0.dev0"
_NEEDS_POSIX = "pcatool needs a POSIX system; on Windows, run it in WSL"


def __getattr__(name: str) -> object:
    # The Python interface needs pandas, which the command must not wait for.
    if name not in __all__:
        raise AttributeError(f"module 'pcatool' has no attribute {name!r}")
    if sys.platform == "win32":
        raise ImportError(_NEEDS_POSIX)
    import importlib

    return getattr(importlib.import_module("pcatool.errors" if name.startswith("Pca") else "pcatool.api"), name)
