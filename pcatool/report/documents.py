"""The documents that --json prints."""

from collections.abc import Mapping, Sequence
from typing import Any

from pcatool.compute.association import Association
from pcatool.compute.model import Model
from pcatool.compute.outliers import Limits
from pcatool.report.account import Account, constant_features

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


def fit_document(
    account: Account,
    model: Model,
    advice: Mapping[str, int],
    associations: Sequence[Association] = (),
    turns: Sequence[float] = (),
) -> Document:
    return model_document(account, model) | {
        "k_by_rule": advice,
        "label_association": [
            {
                "label": found.label,
                "groups": found.groups,
                "eta_squared": None if found.eta_squared is None else found.eta_squared.tolist(),
                "correlation": None if found.correlation is None else found.correlation.tolist(),
            }
            for found in associations
        ],
        "turned_degrees": turns,
    }


def outlier_document(
    account: Account, model: Model, limits: Limits, flagged: int, blamed: Mapping[str, int]
) -> Document:
    return model_document(account, model) | {
        "limits": limits._asdict(),
        "flagged": flagged,
        "flagged_share": flagged / max(account.rows_used, 1),
        "blamed": blamed,
    }
