"""The model files of earlier releases, in today's format."""

from typing import Any

from pcatool.io.model_fields import Fields, check
from pcatool.io.names import positions_of


def from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """It had a field for each step, and only varimax. Its weights were all taken for frequencies."""
    fields, steps = Fields(old), list[dict[str, Any]]()
    inputs = features = fields.items("features", str)
    if normalize := fields.part("normalize"):
        position = positions_of(inputs := normalize.items("over", str))
        check(position.keys() >= set(features), "over")
        steps.append(old["normalize"] | {"step": normalize.choice("kind", ("sum", "l2"))})
        if inputs != features:
            steps.append({"step": "keep", "columns": [position[name] for name in features]})
    if fields.value("log", bool):
        steps.append({"step": "log", "base": 2, "offset": 1})
    if fields.part("imputer"):
        steps.append(old["imputer"] | {"step": "fill", "bounds": None})
    new = old | {"version": 2, "notation": None, "ignore_suffix": False, "weight_unit": 1.0}
    new |= {"matrix": False, "adequacy": None}
    new["scale_by"] = "sd" if fields.value("scaled", bool) else None
    new |= {"inputs": inputs, "steps": steps, "rotation_method": "varimax" if old.get("rotation") else None}
    new |= {"hawkins": None, "fingerprint": None, "set_aside": None}
    if isinstance(old.get("calibration"), dict):
        new["calibration"] = old["calibration"] | {"hawkins": None}
    if isinstance(old.get("moments"), dict):
        weighing = {"total": old.get("weight"), "squares": old.get("weight"), "is_relative": False}
        new["moments"] = old["moments"] | {"weighing": weighing}
    return new
