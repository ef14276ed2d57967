"""Plots that need no rows: the error against k, and the curse of dimensionality."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nearfit.plots.canvas import BLUE, INK, ORANGE, colour, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_k_curve(axes: "Axes", curve: Mapping[str, Any], error_name: str) -> None:
    from matplotlib.ticker import MaxNLocator

    points = curve["points"]
    ks = [point["k"] for point in points]
    marker = "." if len(ks) <= 60 else ""
    (held_out,) = axes.plot(ks, [p["loo_error"] for p in points], color=ORANGE, marker=marker)
    (training,) = axes.plot(ks, [p["training_error"] for p in points], "--", color=BLUE)
    best = axes.axvline(curve["best_k"], color=INK, linewidth=0.8, linestyle=":")
    ticks = MaxNLocator(7, integer=True).tick_values(1, max(2, ks[-1]))
    ticks = sorted({1, *(int(k) for k in ticks if 1 <= k <= ks[-1])})
    axes.set(xticks=ticks, xlabel="k, the number of neighbours", ylabel=error_name)
    axes.set_ylim(bottom=0)
    above = axes.secondary_xaxis("top")
    parameters = [points[k - 1]["effective_parameters"] for k in ticks]
    above.set_xticks(ticks, [f"{n:,.0f}" if n >= 100 else f"{n:.3g}" for n in parameters])
    above.set_xlabel("N/k, the effective number of parameters")
    legend(
        axes,
        [
            (held_out, "leave-one-out"),
            (training, "training"),
            (best, f"best k = {curve['best_k']}"),
        ],
    )


def draw_edge_length(axes: "Axes", dimensions: Sequence[int]) -> None:
    # The curves rise steeply from 0, so most of the points go there.
    fractions = np.linspace(0, 1, 400) ** 4
    lines = [
        (axes.plot(fractions, fractions ** (1 / p), color=colour(index))[0], f"p = {p}")
        for index, p in enumerate(dimensions)
    ]
    legend(axes, lines)
    axes.set(xlabel="r, the fraction of the volume", ylabel="edge length, r^(1/p)")
    axes.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    axes.grid(color="#e5e5e5")
