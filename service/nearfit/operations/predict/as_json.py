"""A prediction as its JSON reply. Rows are mapped by built-ins, never looped over."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from nearfit.registry.models import Served
from nearfit.schemas.problems import warnings_of
from nearfit.store.receipts import Reply
from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.design.frame import label_text
from nearfit_core.design.signature import Signature
from nearfit_core.modeling.estimator import Neighbors
from nearfit_core.modeling.model import Prediction

NEIGHBOR_FIELDS = ("row", "id", "distance", "weight", "target")


def prediction_json(served: Served, prediction: Prediction) -> Reply:
    signature, estimate = served.model.signature, prediction.estimate
    if prediction.labels is None:
        lists = {"predictions": _values(signature, estimate.values)}
    else:
        key = "scores" if served.model.estimator.gives_scores else "probabilities"
        lists = {
            "predictions": _pick(signature.classes or (), prediction.labels),
            key: _objects(signature.output_names, estimate.values.tolist()),
        }
    if extras := dict(estimate.extras):
        if (means := extras.pop("means", None)) is not None:
            lists["means"] = _values(signature, means)
        if extras:
            lists["intervals"] = _intervals(signature, extras)
    if estimate.neighbors is not None:
        lists["neighbors"] = _neighbors(signature, estimate.neighbors)
    if prediction.loss is not None:
        assert prediction.decisions is not None and prediction.expected_loss is not None
        actions = prediction.loss.actions
        lists["decisions"] = _pick(actions, prediction.decisions)
        names = list(map(label_text, actions))
        lists["expected_loss"] = _objects(names, prediction.expected_loss.tolist())
    if prediction.predicted_rows is not None:
        lists = {key: _with_gaps(entries, prediction) for key, entries in lists.items()}
    warnings = warnings_of(prediction.notices) if prediction.notices else []
    return {"model": served.name, "version": served.version, **lists, "warnings": warnings}


def _values(signature: Signature, values: FloatArray) -> list[Any]:
    entries: list[Any] = (values if signature.listed_targets else values[:, 0]).tolist()
    return entries


def _pick(labels: Sequence[Any], indices: IntArray) -> list[Any]:
    return list(map(labels.__getitem__, indices.tolist()))


def _objects(keys: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[Any]:
    return list(map(dict, map(zip, repeat(keys), rows)))


def _runs(entries: list[Any], offsets: Sequence[int]) -> list[Any]:
    return list(map(entries.__getitem__, map(slice, offsets, offsets[1:])))


def _intervals(signature: Signature, ends: dict[str, FloatArray]) -> list[Any]:
    columns = [end.ravel().tolist() for end in ends.values()]
    intervals = _objects(list(ends), zip(*columns, strict=True))
    if not signature.listed_targets:
        return intervals
    return _runs(intervals, range(0, len(intervals) + 1, signature.n_outputs))


def _neighbors(signature: Signature, neighbors: Neighbors) -> list[Any]:
    if signature.classes is None:
        targets = _values(signature, neighbors.targets)
    else:
        targets = _pick(signature.classes, neighbors.targets[:, 0].astype(np.int64))
    rows, ids = neighbors.rows.tolist(), neighbors.ids or [None] * len(targets)
    columns = (rows, ids, neighbors.distances.tolist(), neighbors.weights.tolist(), targets)
    entries = _objects(NEIGHBOR_FIELDS, zip(*columns, strict=True))
    return _runs(entries, neighbors.offsets.tolist())


def _with_gaps(entries: list[Any], prediction: Prediction) -> list[Any]:
    by_row = dict(zip(prediction.rows.tolist(), entries, strict=True))
    return list(map(by_row.get, range(prediction.n_rows)))
