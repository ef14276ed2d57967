"""A prediction as a table, with one row for each row sent."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.design.frame import Label, label_text
from nearfit_core.design.signature import Signature
from nearfit_core.modeling.estimator import Neighbors
from nearfit_core.modeling.model import Model, Prediction


def prediction_table(model: Model, prediction: Prediction) -> pl.DataFrame:
    signature, estimate = model.signature, prediction.estimate
    if prediction.labels is None:
        columns = _outputs("prediction", signature, estimate.values)
    else:
        stem = "score" if model.estimator.gives_scores else "probability"
        columns = [
            pick_labels(signature.classes or (), prediction.labels).alias("prediction"),
            *_each(stem, signature.output_names, estimate.values),
        ]
    for name, values in estimate.extras.items():
        columns += _outputs(name.removesuffix("s"), signature, values)
    if prediction.loss is not None:
        assert prediction.decisions is not None and prediction.expected_loss is not None
        actions = prediction.loss.actions
        columns.append(pick_labels(actions, prediction.decisions).alias("decision"))
        columns += _each("expected_loss", list(map(label_text, actions)), prediction.expected_loss)
    if estimate.neighbors is not None:
        columns.append(_neighbors(signature, estimate.neighbors))
    table = pl.DataFrame(columns)
    if prediction.predicted_rows is None:
        return table
    places = np.full(prediction.n_rows, np.nan)
    places[prediction.predicted_rows] = np.arange(table.height)
    return table.select(pl.all().gather(pl.Series(places, nan_to_null=True).cast(pl.Int64)))


def pick_labels(labels: Sequence[Label], indices: IntArray) -> pl.Series:
    """Labels keep their type, unless they mix text or booleans with something else."""
    kinds = set(map(type, labels))
    if kinds == {int, float}:
        labels = list(map(float, labels))
    elif len(kinds) > 1:
        labels = list(map(label_text, labels))
    return pl.Series(labels).gather(indices)


def _numbers(name: str, values: FloatArray) -> pl.Series:
    return pl.Series(name, np.where(np.isfinite(values), values, np.nan), nan_to_null=True)


def _each(stem: str, names: Sequence[str], values: FloatArray) -> list[pl.Series]:
    return [_numbers(f"{stem}[{name}]", values[:, k]) for k, name in enumerate(names)]


def _outputs(stem: str, signature: Signature, values: FloatArray) -> list[pl.Series]:
    if signature.listed_targets:
        return _each(stem, signature.output_names, values)
    return [_numbers(stem, values[:, 0])]


def _neighbors(signature: Signature, neighbors: Neighbors) -> pl.Series:
    """For each row, a list of structs."""
    if signature.classes is None:
        targets = _outputs("target", signature, neighbors.targets)
    else:
        indices = neighbors.targets[:, 0].astype(np.int64)
        targets = [pick_labels(signature.classes, indices).alias("target")]
    ids = pl.Series("id", neighbors.ids or [], pl.String)
    entries = pl.DataFrame(
        [
            pl.Series("row", neighbors.rows),
            ids if neighbors.ids else ids.clear(len(neighbors.rows)),
            _numbers("distance", neighbors.distances),
            _numbers("weight", neighbors.weights),
            *targets,
        ]
    ).head(int(neighbors.offsets[-1]))
    lengths = np.diff(neighbors.offsets)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    listed = pl.DataFrame({"owner": owners, "neighbors": entries.to_struct()})
    return listed.group_by("owner", maintain_order=True).agg("neighbors")["neighbors"]
