"""θ = argmin Σ w(y − zᵀθ)², from R, then refined against the rows in double-double."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.double_double import add, add_product, all_products, doubled, inner_products
from nearfit_core.design.bases import EPSILON
from nearfit_core.design.training import Sample, Training
from nearfit_core.models.linear.problem import Problem, chunk_spans
from nearfit_core.models.linear.triangle import Triangle

# Up to this many rows × terms × outputs, refining takes a fraction of a millisecond and is always
# done. Raw coefficients that can cancel lose up to ten digits, and are worth a longer wait.
CHEAP_CELLS, CHEAP_CELLS_IF_CANCELLING = 1 << 15, 1 << 21
# The error to get under, relative to y.
CHEAP_GOAL, COSTLY_GOAL = 1e-24, 1e-12
RSS_GOAL = 1e-11
MOST_STEPS = 5
# Residuals under this share of y are the arithmetic's own: the fit is exact.
EXACT_FIT = 1e-20


@dataclass(frozen=True)
class Solution:
    """In working units."""

    coefficients: FloatArray  # [2, p, K], in double-double.
    rss: FloatArray  # [K]


def solve(training: Training, problem: Problem, triangle: Triangle) -> Solution:
    """Each step adds (RᵀR)⁻¹Zᵀ(y − Zθ), and shrinks the error by ε·κ² (Cholesky) or ε·κ (QR)."""
    inverse, rss, condition = triangle.inverse, triangle.rss, triangle.condition
    coefficients = doubled(inverse @ triangle.effects)
    total = rss + (triangle.effects**2).sum(axis=0)
    cheap = CHEAP_CELLS_IF_CANCELLING if problem.design.can_cancel else CHEAP_CELLS
    goal = CHEAP_GOAL if problem.n_rows * coefficients[0].size <= cheap else COSTLY_GOAL
    # The RSS is a difference, of squares after Cholesky and of their roots after QR.
    power = 2 if triangle.by_cholesky else 1
    cancelled = total + ((triangle.norms[:, None] * coefficients[0]) ** 2).sum(axis=0)
    has_rss = (rss >= (EPSILON / RSS_GOAL) ** (2 / power) * cancelled).all()
    if has_rss and EPSILON * condition**2 <= goal:
        return Solution(coefficients, rss)
    for step in range(MOST_STEPS):
        with progress.stage(1 - 0.5**step, 1 - 0.5 ** (step + 1)):
            sums = training.reduce(partial(_gradient, problem, coefficients), add)[0]
        correction = inverse.T @ sums[:-1]
        coefficients = add(coefficients, doubled(inverse @ correction))
        gain = (correction**2).sum(axis=0)
        rss = sums[-1] - gain
        if (gain * (EPSILON * condition ** (power + 1)) ** 2 <= goal**2 * total).all():
            break
    is_exact = (rss <= EXACT_FIT**2 * total) | (triangle.rank == problem.n_rows)
    return Solution(coefficients, np.where(is_exact, 0.0, rss))


def _gradient(problem: Problem, coefficients: FloatArray, sample: Sample) -> FloatArray:
    """[2, p + 1, K]: ZᵀW(y − Zθ), then the RSS."""
    _, p, n_outputs = coefficients.shape
    terms, outputs = np.divmod(np.arange(p * n_outputs), n_outputs)
    entries = -coefficients.reshape(2, -1)
    total = np.zeros((2, p + 1, n_outputs))
    for rows in chunk_spans(sample.n_rows, 2 * problem.joint.width):
        progress.report(rows.start / sample.n_rows)
        matrix = problem.joint.doubled(sample.features + sample.targets, rows)
        weighted = residuals = matrix[:, p:].copy()
        add_product(outputs, terms, entries, matrix, residuals)
        if sample.weights is not None:
            weighted = all_products(residuals, doubled(problem.weights(sample, rows)[None]))
        sums = np.zeros(total.shape)
        sums[:, :p] = inner_products(matrix, weighted)[:, :p]
        sums[0, p] = (weighted[0] * residuals[0]).sum(axis=1)
        total = add(total, sums)
    return total
