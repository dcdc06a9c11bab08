"""Every step and rotation, by the name that users and model files know it by. None is imported until it is used."""

from importlib import import_module
from typing import Any

STEPS = {
    "sum": "steps.sizing.Sum",
    "l2": "steps.sizing.Length",
    "log": "steps.skew.Log",
    "top": "steps.choosing.Top",
    "keep": "steps.choosing.Keep",
    "fill": "steps.imputing.Imputer",
}
ROTATIONS = {"varimax": "rotations.varimax.varimax"}


def method_at(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"pcatool.compute.{module}"), name)
