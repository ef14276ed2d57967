"""A quick model as a sum of one curve a feature, for exact explanations."""

from functools import partial

import numpy as np

from nearfit_core.base.arrays import FloatArray
from nearfit_core.modeling.terms import Curves
from nearfit_core.models.auto.estimator import AutoEstimator
from nearfit_core.models.auto.grid import Grid


def terms_of(estimator: AutoEstimator) -> Curves | None:
    if estimator.ensemble:
        return None
    curves, trends = np.hsplit(estimator.table, 2)
    explained, slope, shift = estimator.blend.additive_scale(estimator.signature)
    table = slope * (curves + trends)
    if explained == "score":  # Only the differences between the classes' scores mean anything.
        table -= table.mean(axis=1, keepdims=True)
    return Curves(explained, table[0] + shift, partial(_curves, estimator.grid, table))


def _curves(grid: Grid, table: FloatArray, x: FloatArray) -> FloatArray:
    return grid.terms(grid.locate(x), table, x.shape[1])
