"""The additive part of a whole model: on the better scale for a number, calibrated for classes."""

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import AnyArray, FloatArray
from nearfit_core.models.auto.additive import Additive
from nearfit_core.models.auto.class_blend import ClassBlend, indicators_of
from nearfit_core.models.auto.folds import AdditiveFit
from nearfit_core.models.auto.number_blend import NumberBlend, Scale

ROWS_TO_CHOOSE_BY = 40_000
# Unless y is skewed, a log scale must be clearly better: its trends grow without limit.
SKEWED, CLEARLY = 1.0, 0.98


def fit_number(
    additive: Additive, positions: AnyArray, y: FloatArray, n_folds: int
) -> tuple[AdditiveFit, NumberBlend]:
    def fit(is_log: bool, rows: slice) -> tuple[AdditiveFit, NumberBlend]:
        scale = Scale.of(y[rows], is_log)
        t = scale.forward(y[rows])[:, None]
        base = AdditiveFit.of(additive, positions[rows], t, n_folds).shrunk(t)
        return base, NumberBlend.of(y[rows], scale, base.held_out)

    def error(base: AdditiveFit, blend: NumberBlend) -> float:
        held_out = blend.held_out_alone(base.held_out[:, 0])
        return float(np.mean((blend.plain.forward(held_out) - blend.plain.forward(y[some])) ** 2))

    if y.min() <= 0 or not np.ptp(y):
        return fit(False, slice(None))
    some = slice(ROWS_TO_CHOOSE_BY)
    share = min(1, ROWS_TO_CHOOSE_BY / len(y)) / 2
    with progress.stage(0, share):
        plain = fit(False, some)
    with progress.stage(share, 2 * share):
        logged = fit(True, some)
    is_skewed = np.mean(plain[1].plain.forward(y[some]) ** 3) > SKEWED
    is_log = bool(error(*logged) < error(*plain) * (1 if is_skewed else CLEARLY))
    if len(y) <= ROWS_TO_CHOOSE_BY:
        return logged if is_log else plain
    with progress.stage(2 * share, 1):
        return fit(is_log, slice(None))


def fit_classes(
    additive: Additive, positions: AnyArray, y: FloatArray, n_folds: int, n_classes: int
) -> tuple[AdditiveFit, ClassBlend]:
    indicators, some = indicators_of(y, n_classes), slice(ROWS_TO_CHOOSE_BY)
    with progress.stage(0, 0.95):
        base = AdditiveFit.of(additive, positions, indicators, n_folds)
    with progress.stage(0.95, 1):
        blend = ClassBlend.of(indicators)
        calibrated = blend.fitted(base.held_out[some, :, None], y[some])
    return base.rescaled(calibrated.weights[0], calibrated.intercepts), blend
