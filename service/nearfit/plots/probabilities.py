"""How well the probabilities of two classes rank the rows, and how true they are."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from nearfit.plots.canvas import BLUE, INK, legend, plain
from nearfit_core.base.arrays import FloatArray
from nearfit_core.validation.breakdowns import CalibrationBin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Z_95 = 1.96


def draw_roc(axes: "Axes", curve: tuple[FloatArray, FloatArray], auc: float, positive: str) -> None:
    (line,) = axes.plot(*curve, color=BLUE)
    legend(axes, [(line, f"AUC {auc:.3f}"), (_unit_square(axes), "chance")])
    axes.set(xlabel="false positive rate", ylabel=f"recall of {plain(positive, 32)}")


def draw_calibration(axes: "Axes", bins: Sequence[CalibrationBin], positive: str) -> None:
    """With Wilson's interval, which a bin of few rows or of one class does not shrink to a dot."""
    said, share, n = np.array([(b.mean_probability, b.share_positive, b.n_rows) for b in bins]).T
    centre = (n * share + Z_95**2 / 2) / (n + Z_95**2)
    reach = Z_95 * np.sqrt(n * share * (1 - share) + Z_95**2 / 4) / (n + Z_95**2)
    axes.vlines(said, centre - reach, centre + reach, color=BLUE, alpha=0.45)
    (line,) = axes.plot(said, share, "o-", color=BLUE)
    legend(axes, [(line, "rows, with 95% bars"), (_unit_square(axes), "calibrated")])
    axes.set(xlabel=f"probability of {plain(positive, 32)}", ylabel="share of rows in that class")


def _unit_square(axes: "Axes") -> object:
    """Returns its diagonal."""
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.grid(color="#e5e5e5")
    return axes.plot([0, 1], [0, 1], ":", color=INK, linewidth=1)[0]
