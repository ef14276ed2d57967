"""Which class wins where, in the plane of two features."""

from typing import TYPE_CHECKING, Any

import numpy as np

from nearfit.plots.canvas import INK, MARKERS, colour, dot_size, label_axis, legend, spread
from nearfit_core.base.arrays import FloatArray
from nearfit_core.design.signature import Feature
from nearfit_core.modeling.slices import Plane

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
_BAYES_LINE: dict[str, Any] = {"color": "#7B3294", "linestyle": "--", "linewidth": 1.6}


def draw_regions(axes: "Axes", plane: Plane) -> None:
    for index, lead in plane.leads():
        axes.contourf(*plane.steps, lead, [0, np.inf], colors=colour(index), alpha=0.16)
        if np.nanmin(lead) < 0:
            axes.contour(*plane.steps, lead, [0], colors=INK, linewidths=1)
    axes.set(xlim=plane.steps[0][[0, -1]], ylim=plane.steps[1][[0, -1]])


def draw_bayes_boundary(axes: "Axes", plane: Plane) -> tuple["Line2D", str]:
    """Gives its entry for the legend."""
    leads = list(plane.leads())
    # Two classes share their boundary, and a second line would fill the gaps of the first.
    for _, lead in leads[:-1]:
        style = {f"{name}s": value for name, value in _BAYES_LINE.items()}
        axes.contour(*plane.steps, lead, [0], **style)
    return axes.plot([], [], **_BAYES_LINE)[0], "Bayes boundary"


def draw_rows(
    axes: "Axes",
    features: tuple[Feature, Feature, Feature],
    rows: FloatArray,
    *more_entries: tuple["Line2D", str],
) -> None:
    """`features`, and the columns of `rows`, are across, up and the class."""
    across, up = spread(features[0], rows[:, 0], 0), spread(features[1], rows[:, 1], 1)
    entries: list[tuple[Any, str]] = []
    for index, name in enumerate(features[2].level_names):
        own, marker = rows[:, 2] == index, MARKERS[index % len(MARKERS)]
        if own.any():
            size = dot_size(len(rows))
            axes.scatter(across[own], up[own], size, color=colour(index), marker=marker, lw=0)
        entries.append((axes.plot([], [], marker, color=colour(index))[0], name))
    legend(axes, [*more_entries, *entries])
    label_axis(axes.xaxis, features[0])
    label_axis(axes.yaxis, features[1])
