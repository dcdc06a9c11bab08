"""The documents that --json prints."""

from collections.abc import Sequence
from typing import Any

from pcatool.compute.model import Model
from pcatool.report.findings import Findings
from pcatool.report.outcome import Account, Alarms, constant_features

Document = dict[str, Any]


def reading_document(account: Account, features: Sequence[str]) -> Document:
    return {
        "rows_read": account.rows_read,
        "rows_used": account.rows_used,
        "features": features,
        "labels": [column.name for column in account.labels],
        "ignored": [{"name": column.name, "reason": column.reason} for column in account.ignored],
        "notes": account.notes,
        "missing_cells": sum(account.missing.values()),
        "missing_by_column": account.missing,
    }


def model_document(account: Account, model: Model) -> Document:
    return reading_document(account, model.features) | {
        "constant": constant_features(model),
        "centered": model.standard.centered,
        "scaled": model.standard.scaled,
        "solver": model.solver,
        "k": model.k,
        "total_variance": model.total_variance,
        "explained_variance": model.explained.tolist(),
        "explained_variance_ratio": model.ratios.tolist(),
        "reconstruction_error": model.discarded[0],
    }


def fit_document(findings: Findings) -> Document:
    associations = findings.portrait.associations if findings.portrait else []
    return model_document(findings.account, findings.model) | {
        "k_by_rule": findings.advice(),
        "label_association": [
            {
                "label": found.label,
                "groups": found.groups,
                "eta_squared": None if found.eta_squared is None else found.eta_squared.tolist(),
                "correlation": None if found.correlation is None else found.correlation.tolist(),
            }
            for found in associations
        ],
        "turned_degrees": findings.turns,
    }


def outlier_document(alarms: Alarms, model: Model) -> Document:
    return model_document(alarms.account, model) | {
        "limits": alarms.limits._asdict(),
        "flagged": alarms.flagged,
        "flagged_share": alarms.share,
        "blamed": alarms.blamed,
    }
