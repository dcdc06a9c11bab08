"""The part of a model file that judges outliers."""

from dataclasses import replace

import numpy as np

from pcatool.compute.basis import basis_for
from pcatool.compute.model import Model
from pcatool.compute.outliers.hawkins import Hawkins
from pcatool.compute.outliers.monitor import Calibration, Monitor, RawColumns, Spread
from pcatool.compute.outliers.ordinary import Columns
from pcatool.compute.outliers.screen import DISTANCES, Ellipsoid, Screen
from pcatool.io.models.fields import Fields, check

_TINY = float(np.finfo(float).tiny)


def monitor_document(monitor: Monitor) -> dict[str, object]:
    calibration, refit, screen = monitor.calibration, monitor.refit, monitor.screen
    return {
        "discarded_power_sums": monitor.discarded,
        "calibration": calibration
        and {
            name: part._asdict() if isinstance(part, Spread) else part for name, part in calibration._asdict().items()
        },
        "hawkins": monitor.hawkins and monitor.hawkins._asdict(),
        "refit": refit
        and {
            "mean": refit.standard.mean,
            "scale": refit.standard.scale,
            "feature_variance": refit.standard.variance,
            "rows": refit.rows,
            "weight": refit.weight,
            "components": refit.basis.axes.T,
            "explained_variance": refit.basis.variances,
        },
        "screen": screen
        and {
            **screen.columns._asdict(),
            **screen.ellipsoid._asdict(),
            "cutoffs": screen.cutoffs,
            "slopes": screen.slopes,
        },
        "typical_row": monitor.columns.typical,
        "longest_runs": None if (runs := monitor.columns.longest_runs) is None else np.minimum(runs, 1e15),
        "mostly_missing": monitor.columns.mostly_missing,
    }


def monitor_in(fields: Fields, model: Model) -> Monitor:
    width, inputs = len(model.features), len(model.recipe.inputs)
    first, second, third = fields.array("discarded_power_sums", 3, least=0).tolist()
    calibration, hawkins, refit, screen = map(fields.part, ("calibration", "hawkins", "refit", "screen"))
    return Monitor(
        discarded=(first, second, third),
        calibration=_calibration(calibration) if calibration else None,
        hawkins=_hawkins(hawkins, width) if hawkins else None,
        refit=_refit(refit, model, first) if refit else None,
        screen=_screen(screen, width) if screen else None,
        columns=RawColumns(
            fields.optional_array("typical_row", inputs),
            fields.optional_array("longest_runs", inputs),
            fields.value("mostly_missing", bool),
        ),
    )


def _calibration(fields: Fields) -> Calibration:
    return Calibration(
        _spread(fields, "t2"),
        _spread(fields, "q"),
        _spread(fields, "hawkins") if fields.part("hawkins") else None,
        float(fields.array("rows", least=1)),
        fields.value("is_series", bool),
    )


def _spread(calibration: Fields, name: str) -> Spread:
    fields = Fields(calibration.value(name, dict))
    return Spread(*(float(fields.array(key, least=0)) for key in Spread._fields))


def _hawkins(fields: Fields, width: int) -> Hawkins:
    return Hawkins(fields.array("precision", width, width), float(fields.array("freedom", least=1)))


def _refit(fields: Fields, model: Model, discarded: float) -> Model:
    width = len(model.features)
    standard = replace(
        model.standard,
        mean=fields.array("mean", width),
        scale=fields.array("scale", width, least=_TINY),
        variance=fields.array("feature_variance", width, least=0),
    )
    variances = fields.array("explained_variance", None, least=_TINY)
    check(len(variances), "explained_variance")
    axes = np.ascontiguousarray(fields.array("components", len(variances), width).T)
    return replace(
        model,
        standard=standard,
        basis=basis_for(axes, variances, standard.scale, False, "", None),
        rows=fields.value("rows", int),
        weight=float(fields.array("weight", least=1 + 1e-15)),
        spectrum=variances,
        discarded=discarded,
    )


def _screen(fields: Fields, width: int) -> Screen:
    flags = fields.items("flags", int)
    check(all(0 <= flag < width for flag in flags), "flags")
    effects = fields.array("effects", *((len(flags), width) if flags else (0,))).reshape(-1, width)
    columns = Columns(np.array(flags, np.intp), effects, *(fields.array(key, width) for key in Columns._fields[2:]))
    variances = fields.array("variances", None, least=_TINY)
    check(0 < fields.value("k", int) <= len(variances), "k")
    center = fields.array("center", width)
    axes = fields.array("axes", width, len(variances))
    ellipsoid = Ellipsoid(
        center, axes, variances, fields.value("k", int), fields.optional_array("whitener", width, None)
    )
    return Screen(
        columns, ellipsoid, fields.array("cutoffs", DISTANCES, least=0), fields.array("slopes", DISTANCES, least=0)
    )
