"""The documents that --json prints."""

from collections.abc import Sequence
from typing import Any

from pcatool.compute.adequacy import MOST_FEATURES
from pcatool.compute.association import Association
from pcatool.compute.component_count import advice_for
from pcatool.compute.interpret import communalities
from pcatool.compute.model import Model
from pcatool.report.outcome import Alarms, Outcome, constant_features

Document = dict[str, Any]


def reading_document(outcome: Outcome, features: Sequence[str]) -> Document:
    return {
        "rows_read": outcome.rows_read,
        "rows_used": outcome.rows_used,
        "features": features,
        "labels": [column.name for column in outcome.labels],
        "ignored": [{"name": column.name, "reason": column.reason} for column in outcome.ignored],
        "notes": outcome.notes,
        "missing_cells": sum(outcome.missing.values()),
        "missing_by_column": outcome.missing,
    }


def model_document(outcome: Outcome, model: Model) -> Document:
    return reading_document(outcome, model.features) | {
        "constant": constant_features(model),
        "centered": model.standard.centered,
        "scaled": model.standard.scaled,
        "scale_by": model.standard.scale_by,
        "solver": model.solver,
        "n": model.weight,
        "k": model.k,
        "total_variance": model.total_variance,
        "explained_variance": model.basis.explained.tolist(),
        "explained_variance_ratio": model.ratios.tolist(),
        "reconstruction_error": model.discarded,
    }


def fit_document(outcome: Outcome, model: Model) -> Document:
    associations = outcome.sample.associations if outcome.sample else []
    aside = outcome.aside
    adequacy, is_small = model.adequacy, len(model.features) <= MOST_FEATURES
    return model_document(outcome, model) | {
        "k_by_rule": advice_for(model) if outcome.advises else {},
        "label_association": _by_label(associations),
        "kmo": adequacy.kmo if adequacy else None,
        "bartlett": adequacy and {"chi_square": adequacy.chi_square, "df": adequacy.df, "p": adequacy.p},
        "communalities": dict(zip(model.features, communalities(model).tolist(), strict=True)) if is_small else None,
        "component_correlations": model.basis.correlations.tolist() if model.basis.rotation else None,
        "suggestion": outcome.suggestion or None,
        "turned_degrees": outcome.turns,
        "set_aside": aside and {"count": aside.total, "rows": aside.numbers, "names": aside.names},
        "groups": outcome.groups
        and [
            {"name": name, "rows_used": rows, "explained_variance_ratio": shares, "turned_degrees": turns}
            for name, rows, shares, turns in outcome.groups.facts
        ],
    }


def _by_label(associations: Sequence[Association]) -> list[Document]:
    entries: dict[str, Document] = {}
    for found in associations:
        entry = entries.setdefault(
            found.label, {"label": found.label, **dict.fromkeys(("groups", "eta_squared", "correlation"))}
        )
        if found.groups:
            entry |= {"groups": found.groups, "eta_squared": found.values.tolist()}
        else:
            entry["correlation"] = found.values.tolist()
    return list(entries.values())


def outlier_document(alarms: Alarms) -> Document:
    return model_document(alarms.outcome, alarms.model) | {
        "limits": alarms.limits.stated,
        "flagged": alarms.flagged,
        "flagged_share": alarms.share,
        "blamed": alarms.blamed,
    }
