"""A model along one feature, and what it leaves unexplained."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nearfit.plots.canvas import (
    BLUE,
    INK,
    ORANGE,
    colour,
    dot_size,
    label_axis,
    legend,
    plain,
    spread,
)
from nearfit_core.base.arrays import FloatArray
from nearfit_core.design.signature import Feature

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_fit(
    axes: "Axes",
    features: tuple[Feature, Feature],
    rows: tuple[FloatArray, FloatArray],
    curve: tuple[FloatArray, FloatArray],
    bands: Sequence[tuple[str, FloatArray, FloatArray]],
) -> None:
    """`features`, `rows` and `curve` are each across, then up. A band has a name and two edges."""
    entries = []
    for depth, (name, lower, upper) in enumerate(bands, start=1):
        band = axes.fill_between(curve[0], lower, upper, color=ORANGE, alpha=0.2 * depth, lw=0)
        entries.append((band, name))
    _draw_dots(axes, spread(features[0], rows[0], 0), rows[1])
    (line,) = axes.plot(*curve, color=INK)
    legend(axes, [(line, "prediction"), *entries])
    label_axis(axes.xaxis, features[0])
    label_axis(axes.yaxis, features[1])


def draw_class_curves(
    axes: "Axes",
    features: tuple[Feature, Feature],
    rows: tuple[FloatArray, FloatArray],
    curves: tuple[FloatArray, FloatArray],
    measure: str,
) -> None:
    """A line for each class, over a tick for each row in the colour of its class."""
    across, lines = spread(features[0], rows[0], 0), []
    for index, name in enumerate(features[1].level_names):
        lines.append((axes.plot(curves[0], curves[1][:, index], color=colour(index))[0], name))
        own = across[rows[1] == index]
        axes.plot(own, 0 * own - 0.04 * (1 + index % 4), "|", color=colour(index), alpha=0.6)
    legend(axes, lines)
    label_axis(axes.xaxis, features[0])
    axes.set_ylabel(f"{measure} of {plain(features[1].name)}")


def draw_residuals(
    axes: "Axes", feature: Feature, target: Feature, across: FloatArray, residuals: FloatArray
) -> None:
    axes.axhline(0, color=ORANGE)
    _draw_dots(axes, spread(feature, across, 0), residuals)
    label_axis(axes.xaxis, feature)
    axes.set_ylabel(f"observed − predicted {plain(target.name, 20)}")


def _draw_dots(axes: "Axes", across: FloatArray, up: FloatArray) -> None:
    axes.scatter(across, up, dot_size(len(up)), color=BLUE, alpha=0.7, linewidths=0)
