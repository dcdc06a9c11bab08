"""The model files of earlier releases, in today's format."""

from typing import Any

from pcatool.io.models.fields import Fields, check
from pcatool.records import positions_of


def migrated(document: dict[str, Any]) -> dict[str, Any]:
    if document.get("version") == 1:
        document = _from_format_1(document)
    if document.get("version") == 2:
        document = _from_format_2(document)
    return document


def _from_format_2(old: dict[str, Any]) -> dict[str, Any]:
    """It scored rows whose gaps lay in dropped columns. That stays only where a gap cannot have changed their size."""
    steps = Fields(old).items("steps", dict)
    names = [step.get("step") for step in steps]
    for at, step in enumerate(steps):
        if names[at] == "keep":
            is_sized = any(name in ("sum", "l2", "clr") for name in names[:at])
            steps[at] = step | {"needs_all": is_sized and "fill-low" not in names}
    fields = Fields(old)
    calibration = fields.value("calibration", dict, type(None))
    for spread in (calibration or {}).values():
        if isinstance(spread, dict):
            spread["high"] = 0
    monitor: dict[str, Any] = {
        "discarded_power_sums": fields.array("discarded_power_sums", 3, least=0).tolist(),
        "calibration": calibration and calibration | {"rows": fields.value("rows", int), "is_series": False},
        "hawkins": fields.value("hawkins", dict, type(None)),
        **dict.fromkeys(("refit", "screen", "typical_row", "longest_runs")),
        "mostly_missing": False,
    }
    added: dict[str, Any] = {key: [] for key in ("alleles", "pivot", "time", "within", "orient", "cut_points")}
    added |= dict.fromkeys(("sample_column", "rounding", "noise"))
    added |= {"levels": {}, "descriptions": {}, "monitor": monitor}
    if isinstance(old.get("adequacy"), dict):
        added["adequacy"] = old["adequacy"] | {"by_feature": None}
    return old | added | {"version": 3, "steps": steps, "discarded_variance": monitor["discarded_power_sums"][0]}


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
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
    new |= {"hawkins": None, "set_aside": None}
    if isinstance(old.get("calibration"), dict):
        new["calibration"] = old["calibration"] | {"hawkins": None}
    if isinstance(old.get("moments"), dict):
        weighing = {"total": old.get("weight"), "squares": old.get("weight"), "is_relative": False}
        new["moments"] = old["moments"] | {"weighing": weighing}
    return new
