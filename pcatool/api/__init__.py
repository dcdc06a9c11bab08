"""The Python interface: the command's own code, with DataFrames in and out."""

from pcatool.api.fitting import fit
from pcatool.api.groups import GroupedPCA
from pcatool.api.model import PCA, load

__all__ = ["PCA", "GroupedPCA", "fit", "load"]
