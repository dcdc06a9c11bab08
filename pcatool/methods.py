"""Every step and rotation, by the name that users and model files know it by. None is imported until it is used."""

from importlib import import_module
from typing import Any

STEPS = {
    "sum": "steps.sizing.Sum",
    "median": "steps.sizing.Median",
    "l2": "steps.sizing.Length",
    "size-factors": "steps.sizing.SizeFactors",
    "log": "steps.skew.Log",
    "sqrt": "steps.skew.Root",
    "vst": "steps.stabilising.Vst",
    "clr": "steps.compositions.Clr",
    "hellinger": "steps.compositions.Hellinger",
    "snv": "steps.spectra.Snv",
    "savgol": "steps.spectra.Savgol",
    "diff": "steps.series.Difference",
    "returns": "steps.series.Returns",
    "lags": "steps.series.Lags",
    "top": "steps.choosing.Top",
    "dispersed": "steps.choosing.Dispersed",
    "present": "steps.choosing.Present",
    "counts": "steps.choosing.Counts",
    "fill-low": "steps.detection.FillLow",
    "center-by": "steps.batches.CenterBy",
    # These come from other options and steps, and are named only in model files.
    "keep": "steps.keeping.Keep",
    "indicators": "steps.indicators.Indicators",
    "resize": "steps.imputing.Resize",
    "fill": "steps.imputing.Imputer",
}
ROTATIONS = {
    "varimax": "rotations.varimax.varimax",
    "promax": "rotations.oblique.promax",
    "oblimin": "rotations.oblique.oblimin",
}


def method_at(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"pcatool.compute.{module}"), name)
