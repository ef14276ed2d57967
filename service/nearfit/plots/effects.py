"""What each feature does to a model's predictions."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from nearfit.plots.canvas import BLUE, MARKERS, colour, label_axis, legend, plain
from nearfit_core.base.arrays import FloatArray
from nearfit_core.design.signature import Feature

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 15


def draw_effect(
    axes: "Axes",
    features: tuple[Feature, Feature],
    values: FloatArray,
    lines: Mapping[str, FloatArray],
    measure: str,
) -> None:
    """`features` are the one across, and the target. Nothing lies between two categories."""
    entries = []
    for index, (name, line) in enumerate(lines.items()):
        style = MARKERS[index % len(MARKERS)] if features[0].step_names else ".-"
        entries.append((axes.plot(values, line, style, color=colour(index))[0], name))
    if features[1].levels:
        legend(axes, entries)
    label_axis(axes.xaxis, features[0])
    axes.set_ylabel(f"mean {measure} of {plain(features[1].name, 24)}")
    axes.grid(axis="y", color="#e5e5e5")


def draw_importance(axes: "Axes", shares: Mapping[str, float]) -> None:
    ranked = sorted(shares.items(), key=lambda entry: -entry[1])
    if rest := ranked[MOST_BARS:]:
        ranked[MOST_BARS:] = [(f"{len(rest):,} more", sum(share for _, share in rest))]
    places, percents = range(len(ranked)), [100 * share for _, share in ranked]
    axes.bar_label(axes.barh(places, percents, color=BLUE), fmt="%.0f%%", padding=3)
    axes.set_yticks(places, [plain(name, 20) for name, _ in ranked])
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.set_xlabel("share, in %")
