"""The model as one JSON file; docs/model-format.md describes it."""

from collections import defaultdict
from dataclasses import fields as fields_of
from typing import NamedTuple, get_args

import numpy as np
import orjson

from pcatool.compute.adequacy import Adequacy
from pcatool.compute.basis import Basis, basis_for
from pcatool.compute.merge_state import CountedInput, MergeState
from pcatool.compute.model import Model, Noise, NoiseRule, ReadSpec
from pcatool.compute.moments import Moments, Weighing
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array
from pcatool.compute.standard import Standard
from pcatool.compute.steps.chain import name_of
from pcatool.compute.steps.groups import MISSING, Groups
from pcatool.compute.steps.refusals import UnfitRowError
from pcatool.compute.steps.step import Step
from pcatool.errors import PcaError
from pcatool.io.models.fields import DamageError, Fields, check, hexadecimal
from pcatool.io.models.migrations import migrated
from pcatool.io.models.monitor import monitor_document, monitor_in
from pcatool.io.storage.locations import origin_at
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.methods import ROTATIONS, STEPS, method_at
from pcatool.records import Column, Notation
from pcatool.settings import MissingPolicy, ScaleBy

FORMAT = "pcatool-model"
VERSION = 3


class SavedModel(NamedTuple):
    model: Model
    monitor: Monitor


def model_bytes(model: Model, monitor: Monitor) -> bytes:
    read_spec, standard, basis = model.read_spec, model.standard, model.basis
    state = model.merge_state
    document = {
        "format": FORMAT,
        "version": VERSION,
        "features": model.features,
        "other_columns": [column._asdict() for column in read_spec.others],
        "transpose": read_spec.transpose,
        "sample_column": read_spec.sample_column,
        "alleles": read_spec.alleles,
        "pivot": read_spec.pivot,
        "time": read_spec.time,
        "within": read_spec.within,
        "na_values": read_spec.na_values,
        "levels": dict(read_spec.levels),
        "descriptions": dict(read_spec.descriptions),
        "notation": read_spec.notation and read_spec.notation._asdict(),
        "ignore_suffix": read_spec.ignore_suffix,
        "weights": read_spec.weights,
        "matrix": read_spec.matrix,
        "missing": read_spec.missing,
        "inputs": model.recipe.inputs,
        "steps": [_stored(step) for step in model.recipe.steps],
        "centered": standard.centered,
        "scaled": standard.scaled,
        "scale_by": standard.scale_by,
        "mean": standard.mean,
        "scale": standard.scale,
        "feature_variance": standard.variance,
        "rounding": _rounding(standard),
        "rows": model.rows,
        "weight": model.weight,
        "weight_unit": model.weight_unit,
        "solver": model.solver,
        "components": basis.axes.T,
        "explained_variance": basis.variances,
        "further_variance": model.spectrum[model.k :],
        "discarded_variance": model.discarded,
        "above_noise": model.signal,
        "noise": model.noise and model.noise._asdict(),
        "adequacy": model.adequacy and model.adequacy._asdict(),
        "whiten": basis.whiten,
        "rotation": basis.turn if basis.rotation else None,
        "rotation_method": basis.rotation or None,
        "set_aside": model.set_aside,
        "orient": model.orient,
        "cut_points": model.cut_points,
        "monitor": monitor_document(monitor),
        "moments": state
        and {
            "inputs": [counted._asdict() | {"digest": f"{counted.digest:016x}"} for counted in state.counted],
            "weighing": state.moments.weighing._asdict(),
            "origin": state.moments.origin,
            "shift": state.moments.shift,
            "squares": state.moments.squares,
            "root": state.root,
        },
    }
    lines = (b'  "%s": %s' % (key.encode(), _json(value)) for key, value in document.items())
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


def _stored(step: Step) -> dict[str, object]:
    return {"step": name_of(step)} | {field.name: getattr(step, field.name) for field in fields_of(step) if field.repr}


def _rounding(standard: Standard) -> Array | None:
    """Only that of the constant features, which a merge must not take for variance."""
    rounding = np.where(standard.active, 0.0, standard.rounding)
    return rounding if rounding.any() else None


def _json(value: object) -> bytes:
    return orjson.dumps(value, default=np.ascontiguousarray, option=orjson.OPT_SERIALIZE_NUMPY)


def load_model(path: str) -> SavedModel:
    return read_model(origin_at(path))


def read_model(origin: Origin) -> SavedModel:
    with failures_of(origin.name), origin.open() as stream:
        start = stream.read(4096).removeprefix(b"\xef\xbb\xbf")
        data = start + stream.read() if start.lstrip().startswith(b"{") else b"null"
    refit = "restore it from a copy, or fit it again"
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise PcaError(f"{origin.name}, line {error.lineno}: the model is damaged or cut off", refit) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise PcaError(f"{origin.name} is not a pcatool model", "make one with `pcatool fit --save-model`")
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise PcaError(
            f"{origin.name} has model format {version}, and this pcatool reads up to {VERSION}", "upgrade pcatool"
        )
    try:
        fields = Fields(migrated(document))
        model = _model(fields)
        return SavedModel(model, monitor_in(Fields(fields.value("monitor", dict)), model))
    except DamageError as damage:
        raise PcaError(f'{origin.name}: the model is damaged: "{damage}" is missing or wrong', refit) from None


def _model(fields: Fields) -> Model:
    check(fields.value("version", int) == VERSION, "version")
    features = tuple(fields.items("features", str))
    width, tiny = len(features), float(np.finfo(float).tiny)
    check(0 < width == len(set(features)), "features")
    variances = fields.array("explained_variance", None, least=tiny)
    check(len(variances), "explained_variance")
    rows = fields.value("rows", int)
    weight = float(fields.array("weight", least=1 + 1e-15))
    recipe = _recipe(fields, features)
    rounding = fields.optional_array("rounding", width)
    is_scaled = fields.value("scaled", bool)
    scale_by = fields.choice("scale_by", get_args(ScaleBy)) if is_scaled else fields.value("scale_by", type(None))
    standard = Standard(
        fields.value("centered", bool),
        scale_by,
        fields.array("mean", width),
        fields.array("scale", width, least=tiny),
        fields.array("feature_variance", width, least=0),
        indicators=recipe.indicator_count,
        rounding=0.0 if rounding is None else rounding,
    )
    check(variances.sum() <= standard.variance.sum() * (1 + 1e-4), "feature_variance")
    moments = fields.part("moments")
    return Model(
        read_spec=_read_spec(fields, len(recipe.inputs)),
        recipe=recipe,
        standard=standard,
        basis=_basis(fields, variances, standard.scale),
        rows=rows,
        weight=weight,
        weight_unit=float(fields.array("weight_unit", least=tiny)),
        solver=fields.value("solver", str),
        spectrum=np.append(variances, fields.array("further_variance", None, least=0)),
        discarded=float(fields.array("discarded_variance", least=0)),
        signal=fields.value("above_noise", int, type(None)),
        noise=_noise(noise) if (noise := fields.part("noise")) else None,
        adequacy=_adequacy(adequacy, width) if (adequacy := fields.part("adequacy")) else None,
        merge_state=_merge_state(moments, rows, width) if moments else None,
        set_aside=fields.value("set_aside", int, type(None)),
        orient=tuple(fields.items("orient", str)),
        cut_points=tuple(fields.array("cut_points", None).tolist()),
    )


def _read_spec(fields: Fields, inputs: int) -> ReadSpec:
    others = tuple(
        Column(other.value("name", str), other.choice("role", ("label", "ignored")), other.value("reason", str))
        for other in map(Fields, fields.items("other_columns", dict))
    )
    notation = fields.part("notation")
    alleles = tuple(fields.items("alleles", str))
    check(len(alleles) in (0, inputs), "alleles")
    levels = fields.value("levels", dict)
    descriptions = fields.value("descriptions", dict)
    return ReadSpec(
        others,
        tuple(fields.items("na_values", str)),
        fields.choice("missing", get_args(MissingPolicy)),
        fields.value("weights", str, type(None)),
        fields.value("transpose", bool),
        _notation(notation) if notation else None,
        fields.value("ignore_suffix", bool),
        fields.value("matrix", bool),
        fields.value("sample_column", str, type(None)),
        alleles,
        tuple(fields.items("time", str)),
        tuple(fields.items("within", str)),
        tuple(fields.items("pivot", str)),
        {column: tuple(Fields(levels).items(column, str)) for column in levels},
        {column: Fields(descriptions).value(column, str) for column in descriptions},
    )


def _notation(fields: Fields) -> Notation:
    thousands = fields.value("thousands", str, type(None))
    return Notation(fields.value("delimiter", str), fields.choice("decimal", (".", ",")), thousands)


def _recipe(fields: Fields, features: tuple[str, ...]) -> Recipe:
    recipe = Recipe(tuple(fields.items("inputs", str)))
    try:
        for stored in map(Fields, fields.items("steps", dict)):
            kind = method_at(STEPS[stored.choice("step", tuple(STEPS))])
            recipe = recipe.then(kind(**{f.name: stored.like(f.name, f.type) for f in fields_of(kind) if f.repr}))
        # Steps whose parts do not fit each other fail on any rows at all.
        rows = np.full((recipe.past_rows + 1, len(recipe.inputs)), np.nan)
        groups = defaultdict[str, Groups](lambda: Groups(np.full(len(rows), MISSING), ()))
        check(recipe.apply(rows, groups)[0].shape[1] == len(features) and recipe.features == features, "steps")
    except ValueError, IndexError, TypeError, AssertionError, NotImplementedError, UnfitRowError:
        raise DamageError("steps") from None
    return recipe


def _basis(fields: Fields, variances: Array, scale: Array) -> Basis:
    k, turn = len(variances), None
    axes = fields.array("components", k, len(scale))
    check(np.abs(axes).max() < 2 and np.allclose(axes @ axes.T, np.eye(k), atol=1e-7), "components")
    if fields.value("rotation", list, type(None)) is not None:
        turn = fields.array("rotation", k, k)
        check(np.abs(turn).max() < 1e9 and np.allclose(np.linalg.norm(np.linalg.pinv(turn), axis=1), 1), "rotation")
    method = "" if turn is None else fields.choice("rotation_method", tuple(ROTATIONS))
    return basis_for(np.ascontiguousarray(axes.T), variances, scale, fields.value("whiten", bool), method, turn)


def _noise(fields: Fields) -> Noise:
    return Noise(float(fields.array("level", least=0)), fields.choice("rule", get_args(NoiseRule)))


def _adequacy(fields: Fields, width: int) -> Adequacy:
    check(0 < fields.value("df", int) < width**2, "df")
    kmo, chi_square = (float(fields.array(key, least=0)) for key in ("kmo", "chi_square"))
    return Adequacy(kmo, chi_square, fields.value("df", int), fields.optional_array("by_feature", width))


def _merge_state(fields: Fields, rows: int, width: int) -> MergeState:
    counted = []
    for entry in map(Fields, fields.items("inputs", dict)):
        digest = hexadecimal(entry.value("digest", str), "digest")
        counted.append(CountedInput(entry.value("name", str), entry.value("rows", int), digest))
    origin, shift, squares = (fields.array(key, width) for key in ("origin", "shift", "squares"))
    weights = Fields(fields.value("weighing", dict))
    total, weight_squares = (float(weights.array(key, least=1e-300)) for key in ("total", "squares"))
    weighing = Weighing(total, weight_squares, weights.value("is_relative", bool))
    return MergeState(
        Moments(rows, weighing, origin, shift, squares), fields.array("root", None, width), tuple(counted)
    )
