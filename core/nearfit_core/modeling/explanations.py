"""Why a prediction is what it is: a base, and a contribution from each feature."""

from dataclasses import dataclass

import numpy as np

from nearfit_core.base import progress
from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.parallel import spans
from nearfit_core.design.signature import Signature
from nearfit_core.modeling.terms import Explained, Explainer

# Rows are explained in blocks of at most so many contributions, and so many predictions.
BLOCK_CELLS, BLOCK_PREDICTIONS = 1 << 16, 1 << 19
# What the blocks of any explainer hold at once.
WORKING_BYTES = 48 << 20


@dataclass(frozen=True)
class Explanations:
    explained: Explained
    base: FloatArray  # [n]
    contributions: FloatArray  # [n, p]


def explain(
    explainer: Explainer, signature: Signature, x: FloatArray, labels: IntArray | None
) -> Explanations:
    """Of the number, of the positive class, or else of the class in `labels`."""
    base, (n, p) = explainer.base, x.shape
    if len(base) > 1 and signature.positive is None and labels is not None:
        outputs = labels
    else:
        outputs = np.full(n, signature.positive if len(base) > 1 else 0)
    contributions = np.empty((n, p))
    most = min(BLOCK_CELLS // (p * len(base)), BLOCK_PREDICTIONS // explainer.predictions_needed(1))
    for rows in spans(n, most) if n else ():
        of_all = explainer.contributions(x[rows])
        contributions[rows] = of_all[np.arange(len(of_all)), :, outputs[rows]]
        progress.report(rows.stop / n)
    return Explanations(explainer.explained, base[outputs], contributions)
