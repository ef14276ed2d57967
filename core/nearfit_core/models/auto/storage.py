"""The parts as stored state. Their field names are therefore part of the store's format."""

from dataclasses import fields, is_dataclass
from typing import Any, get_type_hints

import numpy as np

from nearfit_core.modeling.estimator import State
from nearfit_core.models.auto.ensemble import Ensemble
from nearfit_core.models.auto.smoother import Smoother
from nearfit_core.models.neighbors.rows import Rows


def state_of(part: Any) -> State:
    """Of a dataclass whose fields are arrays, JSON values and such dataclasses."""
    state = State({}, {}, {})
    for field in fields(part):
        value = getattr(part, field.name)
        if isinstance(value, np.ndarray):
            state.arrays[field.name] = value
        elif is_dataclass(value):
            state.parts[field.name] = state_of(value)
        else:
            state.facts[field.name] = value
    return state


def restored(kind: Any, state: State) -> Any:
    parts = {name: restored(get_type_hints(kind)[name], p) for name, p in state.parts.items()}
    return kind(**state.arrays, **state.facts, **parts)


def ensemble_state(ensemble: Ensemble) -> State:
    parts = {
        f"smoother_{part}_{fold}": state_of(smoother)
        for part, folds in enumerate(ensemble.smoothers)
        for fold, smoother in enumerate(folds)
    }
    return State(
        {"positions": ensemble.positions, "order": ensemble.order},
        {"n_parts": len(ensemble.smoothers), "n_folds": len(ensemble.smoothers[0])},
        {"rows": State(ensemble.rows.arrays(), {}), **parts},
    )


def restored_ensemble(state: State) -> Ensemble:
    folds = range(state.facts["n_folds"])
    smoothers = [
        [restored(Smoother, state.parts[f"smoother_{part}_{fold}"]) for fold in folds]
        for part in range(state.facts["n_parts"])
    ]
    rows = Rows(**state.parts["rows"].arrays)
    return Ensemble(smoothers, state.arrays["positions"], rows, state.arrays["order"])


def size_bytes(state: State) -> int:
    own = sum(array.nbytes for array in state.arrays.values())
    return own + sum(map(size_bytes, state.parts.values()))
