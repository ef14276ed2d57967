"""The two sources of a linear model's intervals. Their fields are the arrays that are stored."""

from dataclasses import dataclass

import numpy as np

from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.errors import Notice
from nearfit_core.design.terms import Design
from nearfit_core.modeling.residual_intervals import interval_notices, residual_interval
from nearfit_core.models.linear.predictor import expand
from nearfit_core.models.linear.report import t_quantile

Bounds = tuple[dict[str, FloatArray], list[Notice]]

NO_RESIDUAL_DF = Notice(
    "interval_undefined",
    "The fit has as many parameters as rows, so nothing measures its noise and the bounds are "
    "null. Fit on more rows, or with fewer terms.",
)


@dataclass(frozen=True)
class ExactIntervals:
    """ŷ ± t·σ·√h for the mean and ŷ ± t·σ·√(1 + h) for a new row of weight 1; h = ‖zᵀR⁻¹‖²."""

    covariance_root: FloatArray  # R⁻¹ [p, r]
    sigma: FloatArray  # [K]
    df_residual: FloatArray  # [1]

    def root_leverages(self, design: Design, x: FloatArray) -> FloatArray:
        root_h = np.empty((len(x), 1))
        for matrix, rows in expand(design, x):
            root_h[rows, 0] = np.linalg.norm(self.covariance_root.T @ matrix, axis=0)
        return root_h

    def bounds(self, design: Design, x: FloatArray, values: FloatArray, coverage: float) -> Bounds:
        root_h = self.root_leverages(design, x)
        df = float(self.df_residual[0])
        unit = t_quantile(coverage, df) * self.sigma
        new, mean = np.hypot(1, root_h) * unit, root_h * unit
        bounds = {"lower": values - new, "upper": values + new}
        bounds |= {"mean_lower": values - mean, "mean_upper": values + mean}
        return bounds, [] if df else [NO_RESIDUAL_DF]

    def seconds(self, n_rows: int) -> float:
        p, size = len(self.covariance_root), self.covariance_root.size
        return 3e-5 + 2e-6 * p + 5e-10 * size + n_rows * (3e-8 + 5e-9 * p + 6e-11 * size)


@dataclass(frozen=True)
class ResidualIntervals:
    residuals: FloatArray  # [m, K], leave-one-out and sorted.

    def bounds(self, design: Design, x: FloatArray, values: FloatArray, coverage: float) -> Bounds:
        notices = interval_notices(len(self.residuals), coverage)
        return residual_interval(values, self.residuals, coverage), notices

    def seconds(self, n_rows: int) -> float:
        return 5e-6 + 4e-9 * n_rows * int(self.residuals.shape[1])
