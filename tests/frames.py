"""Core frames and fits from plain lists and arrays."""

import numpy as np

from nearfit_core.design.frame import Column, Frame
from nearfit_core.design.roles import Roles
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.models.registry import KINDS


def column_of(values):
    """Text if any value is; None is missing."""
    if not any(isinstance(value, str) for value in values[:1000]):
        return Column("number", np.array(values, dtype=np.float64))
    levels = tuple(dict.fromkeys(str(value) for value in values if value is not None))
    codes = {level: code for code, level in enumerate(levels)}
    return Column("text", np.array([codes.get(v) for v in values], dtype=np.float64), levels)


def frame_of(x=None, /, **columns):
    """The columns of the matrix `x` are named x1, x2..."""
    named = {} if x is None else {f"x{j + 1}": column for j, column in enumerate(np.asarray(x).T)}
    return Frame({name: column_of(values) for name, values in (named | columns).items()})


def fit_on(frame, learner, target="y", **roles):
    """Every other column is a feature, and a text target means classes."""
    targets = (target,) if isinstance(target, str) else tuple(target)
    taken = {*targets, roles.get("weights"), roles.get("id")}
    is_text = frame.columns[targets[0]].type == "text"
    defaults = {
        "features": tuple(name for name in frame.columns if name not in taken),
        "targets": targets,
        "task": "classification" if is_text else "regression",
        "listed_targets": not isinstance(target, str),
    }
    kind = next(kind for kind in KINDS.values() if kind.learner is type(learner))
    return Recipe(kind, Roles(**defaults | roles), learner).fit(frame)
