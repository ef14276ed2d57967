"""Small tables of every kind that takes its own path through kNN, and models of them."""

import numpy as np

from nearfit_core.modeling.estimator import RequestedOutputs
from nearfit_core.modeling.model import PredictOptions
from tests.frames import fit_on, frame_of

LISTED = PredictOptions(RequestedOutputs(neighbors=True))

# (rows, numeric columns, categories, values in a numeric column or None for any).
LAYOUTS = {
    "smooth": (120, 3, 0, None),
    "lattice": (120, 2, 0, 5),
    "mixed": (120, 2, 2, 4),
    "collapsed": (600, 1, 2, 6),
    "screened": (600, 38, 2, 20),
}


def draw(layout, rng, n_rows=None):
    """Features whose first columns are category codes, and those columns' places."""
    n, n_numbers, n_categories, n_values = LAYOUTS[layout]
    shape = (n_rows or n, n_numbers)
    numbers = rng.integers(n_values, size=shape) * 0.1 if n_values else rng.normal(size=shape)
    codes = rng.integers(3, size=(len(numbers), n_categories))
    return np.column_stack([codes, numbers]), range(n_categories)


def fit(x, y, learner, categories=(), n_classes=0, **roles):
    """A `y` of several columns is several targets."""
    targets = {f"y{j}": column for j, column in enumerate(np.reshape(y, (len(x), -1)).T)}
    return fit_on(
        frame_of(x, **targets),
        learner,
        target=list(targets),
        categorical=tuple(f"x{j + 1}" for j in categories),
        task="classification" if n_classes else "regression",
        **roles,
    )


def codes(result):
    return [notice.code for notice in result.notices]
