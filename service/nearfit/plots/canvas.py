"""The page that every plot is drawn on: its style, its text and its axes."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from nearfit_core.base.arrays import FloatArray
from nearfit_core.design.signature import Feature

# Okabe and Ito's palette, which the colour-blind can tell apart. Markers differ too.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#666666")
MARKERS = "o^sDvP"
BLUE, ORANGE, INK = COLOURS[0], COLOURS[1], "#222222"
MOST_LEGEND_ENTRIES, MOST_TICKS = 12, 20

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's $ is a dollar.
    "svg.fonttype": "none",
    "svg.hashsalt": "nearfit",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "legend.frameon": False,
}
# matplotlib's settings and fonts are shared by all threads.
_drawing = threading.Lock()


def render(draw: Callable[[Axes], None], title: str, notes: Sequence[str], suffix: str) -> bytes:
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # A PNG shows a box for a letter that the font lacks. An SVG leaves it to the reader's.
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        figure = Figure(figsize=(6.4, 5.2), layout="constrained")
        axes = figure.add_subplot()
        draw(axes)
        axes.set_title(plain(title, 70), pad=10)
        if notes:
            caption = textwrap.fill(plain(" ".join(notes), 400), 96)
            figure.supxlabel(caption, x=0.02, ha="left", fontsize=8, color="#555555")
        picture, undated = io.BytesIO(), {"Date": None} if suffix == "svg" else {}
        figure.savefig(picture, format=suffix, dpi=150, metadata=undated)
        return picture.getvalue()


def plain(text: str, width: int = 40) -> str:
    """Short, and without the control characters that XML forbids."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= width else text[: width - 1] + "…"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def legend(axes: Axes, entries: Sequence[tuple[Any, str]]) -> None:
    """Beside the plot, where it hides nothing."""
    shown = entries[:MOST_LEGEND_ENTRIES]
    axes.legend(
        [handle for handle, _ in shown],
        [plain(label, 22) for _, label in shown],
        title=f"{len(shown)} of {len(entries)}" if len(shown) < len(entries) else None,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        fontsize=9,
    )


def label_axis(axis: Axis, feature: Feature) -> None:
    axis.set_label_text(plain(feature.name, 60))
    if names := feature.step_names:
        places = range(0, len(names), -(-len(names) // MOST_TICKS))
        is_crowded = isinstance(axis, XAxis) and len(names) > 4
        slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if is_crowded else {}
        labels = [plain(names[place], 18) for place in places]
        axis.set_ticks(places, labels, **slant)
    elif feature.type == "date" and -6e5 < feature.minimum <= feature.maximum < 2e6:
        locator = AutoDateLocator()  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def spread(feature: Feature, values: FloatArray, seed: int) -> FloatArray:
    """Rows of one category are shaken apart, so that each can be seen."""
    if not feature.step_names:
        return values
    return values + np.random.default_rng(seed).uniform(-0.25, 0.25, len(values))


def dot_size(n_rows: int) -> float:
    return 20 if n_rows <= 400 else 7
