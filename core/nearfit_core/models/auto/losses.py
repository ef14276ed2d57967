"""Two measures of how well a kernel smoother fits a batch, as slopes in each covariance.

Both take the inverse of the covariances K and the targets y, whose mean square over the table is 1.
"""

from collections.abc import Callable

import numpy as np

from nearfit_core.base.arrays import AnyArray

LossSlopes = Callable[[AnyArray, AnyArray], AnyArray]

# A batch whose targets are all alike must not count as a perfect fit.
LEAST_SCALE = 0.02
SHARED_ERROR = 0.03


def likelihood_slopes(inverse: AnyArray, targets: AnyArray) -> AnyArray:
    """Of −2 log marginal likelihood, log det K + n log(yᵀK⁻¹y), at the best scale."""
    coefficients = inverse @ targets
    scale = max(float(np.mean(coefficients * targets)), LEAST_SCALE) * targets.shape[1]
    return np.asarray(inverse - np.dot(coefficients / scale, coefficients.T))


def left_out_slopes(inverse: AnyArray, targets: AnyArray) -> AnyArray:
    """Of n log(mean squared leave-one-out error + a constant). Row i's is (K⁻¹y)ᵢ / (K⁻¹)ᵢᵢ."""
    coefficients, precisions = inverse @ targets, inverse.diagonal()[:, None]
    errors = coefficients / precisions
    pulls = (
        errors / precisions * (1 / targets.shape[1] / (float(np.mean(errors**2)) + SHARED_ERROR))
    )
    spread = inverse @ pulls
    slopes = (inverse * (2 * np.sum(pulls * errors, axis=1))) @ inverse
    slopes -= np.hstack([spread, coefficients]) @ np.hstack([coefficients, spread]).T
    return np.asarray(slopes)
