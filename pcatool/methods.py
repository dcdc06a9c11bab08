"""Every step and rotation, by the name that users and model files know it by. None is imported until it is used."""

from importlib import import_module
from typing import Any

STEPS = {
    "sum": "steps.sizes.Sum",
    "median": "steps.sizes.Median",
    "l2": "steps.sizes.Length",
    "size-factors": "steps.sizes.SizeFactors",
    "log": "steps.skew.Log",
    "sqrt": "steps.skew.Root",
    "vst": "steps.vst.Vst",
    "clr": "steps.sizes.Clr",
    "hellinger": "steps.sizes.Hellinger",
    "snv": "steps.spectra.Snv",
    "msc": "steps.spectra.Msc",
    "savgol": "steps.spectra.Savgol",
    "diff": "steps.series.Difference",
    "returns": "steps.series.Returns",
    "lags": "steps.series.Lags",
    "top": "steps.selection.Top",
    "dispersed": "steps.selection.Dispersed",
    "present": "steps.selection.Present",
    "counts": "steps.selection.Counts",
    "standardize": "steps.standardize.Standardize",
    "fill-low": "steps.detection.FillLow",
    "center-by": "steps.batches.CenterBy",
    # These come from other options and steps, and are named only in model files.
    "keep": "steps.selection.Keep",
    "indicators": "steps.indicators.Indicators",
    "resize": "steps.imputer.Resize",
    "fill": "steps.imputer.Imputer",
}
ROTATIONS = {"varimax": "rotations.varimax", "promax": "rotations.promax", "oblimin": "rotations.oblimin"}


def method_at(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"pcatool.compute.{module}"), name)
