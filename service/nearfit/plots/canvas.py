"""The page that every plot is drawn on: its style, its text and its axes.

matplotlib is imported at the first plot, since it is too slow for start-up.
"""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nearfit_core.base.arrays import FloatArray
from nearfit_core.design.signature import Feature

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
# Okabe and Ito's palette, which the colour-blind can tell apart. Markers differ too.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#666666")
MARKERS = "o^sDvP"
BLUE, ORANGE, INK = COLOURS[0], COLOURS[1], "#222222"
MOST_LEGEND_ENTRIES, MOST_TICKS = 12, 12
WIDTH_INCHES, LINE_INCHES, LETTERS_ACROSS = 5.4, 0.22, 52

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's $ is a dollar.
    "svg.fonttype": "none",
    "svg.hashsalt": "nearfit",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    # On a phone the picture is about 350 pixels wide, and these are then about 11 high.
    "font.size": 12,
    "figure.titlesize": 13,
    "legend.frameon": False,
}
# matplotlib's settings and fonts are shared by all threads.
_drawing = threading.Lock()


def render(draw: Callable[["Axes"], None], title: str, notes: Sequence[str], suffix: str) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # A PNG shows a box for a letter that the font lacks. An SVG leaves it to the reader's.
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        figure = Figure(figsize=(WIDTH_INCHES, 5.2), layout="constrained")
        axes = figure.add_subplot()
        draw(axes)
        figure.suptitle(textwrap.fill(plain(title, 90), LETTERS_ACROSS - 6), x=0.02, ha="left")
        if notes:
            caption = textwrap.fill(plain(" ".join(notes), 400), LETTERS_ACROSS + 6)
            figure.supxlabel(caption, x=0.02, ha="left", fontsize=11, color="#555555")
            figure.set_figheight(figure.get_figheight() + LINE_INCHES * caption.count("\n"))
        picture, undated = io.BytesIO(), {"Date": None} if suffix == "svg" else {}
        figure.savefig(picture, format=suffix, dpi=150, metadata=undated)
        return picture.getvalue()


def plain(text: str, width: int = 40) -> str:
    """Short, and without the control characters that XML forbids."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= width else text[: width - 1] + "…"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def legend(axes: "Axes", entries: Sequence[tuple[Any, str]]) -> None:
    """Above the plot, where it hides nothing and takes none of a narrow screen's width."""
    shown = entries[:MOST_LEGEND_ENTRIES]
    labels = [plain(label, 36) for _, label in shown]
    n_columns = max(1, (LETTERS_ACROSS - 6) // (max(map(len, labels), default=0) + 5))
    axes.legend(
        [handle for handle, _ in shown],
        labels,
        title=f"{len(shown)} of {len(entries)}" if len(shown) < len(entries) else None,
        loc="lower left",
        bbox_to_anchor=(0, 1.2 if axes.child_axes else 1),  # Clear of a second axis.
        borderaxespad=0,
        ncols=n_columns,
        columnspacing=1,
        handlelength=1.4,
        handletextpad=0.5,
    )
    if figure := axes.get_figure(root=True):
        figure.set_figheight(figure.get_figheight() + LINE_INCHES * (len(shown) // n_columns))


def label_axis(axis: "Axis", feature: Feature) -> None:
    from matplotlib.axis import XAxis
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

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
