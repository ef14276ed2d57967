"""The table and the chart of docs/performance.md."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import numpy as np
import psutil
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from benchmarks.measure import Row
from tests.data import ROOT

PAGE, CHART = ROOT / "docs" / "performance.md", ROOT / "docs" / "images" / "performance.png"
START, END = "<!-- figures -->", "<!-- end of figures -->"
HEADER = "| Work | nearfit | Peer | | Ratio | Target |\n|---|--:|---|--:|--:|---|"
LIBRARIES = ["numpy", "scipy", "scikit-learn", "statsmodels", "pykdtree", "faiss-cpu", "polars"]
BLUE, ORANGE = "#0072b2", "#e69f00"


def _digits(value: float, count: int = 3) -> str:
    return f"{float(f'{value:.{count}g}'):,.6g}"


def line(row: Row) -> str:
    target = f"≥ {row.at_least:g}" if row.at_least else ""
    target += f"≤ {row.at_most:g}" if row.at_most and np.isfinite(row.at_most) else ""
    ours, theirs = (f"{_digits(value)} {row.unit}" for value in (row.ours, row.theirs))
    ratio = f"{_digits(row.ratio)}× " + ("as fast" if row.is_speed_up else "as much")
    cells = [row.work, ours, row.peer, theirs, ratio, target + ", **missed**" * row.is_missed]
    return f"| {' | '.join(cells)} |"


def machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    cores = f"{len(os.sched_getaffinity(0))} cores of {''.join(processor) or platform.machine()}"
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return (
        f"Measured on {cores} with {memory}, under Python {platform.python_version()}, {libraries}."
    )


def write(sections: dict[str, list[Row]]) -> None:
    tables = [
        "\n".join([f"### {title}\n", HEADER, *map(line, rows)]) for title, rows in sections.items()
    ]
    before, rest = PAGE.read_text(encoding="utf-8").split(START)
    figures = "\n\n".join([START, machine(), *tables, END])
    PAGE.write_text(before + figures + rest.split(END)[1], encoding="utf-8")
    _chart(sections).savefig(CHART, dpi=110)


def _chart(sections: dict[str, list[Row]]) -> Figure:
    bars = [(title, row) for title, rows in sections.items() for row in rows if row.is_speed_up]
    figure = Figure((11, 1 + 0.26 * len(bars)), layout="constrained")
    axes, ratios = figure.subplots(), np.array([row.ratio for _, row in bars])
    labels = [f"{title}: {row.work} / {row.peer}" for title, row in bars]
    drawn = axes.barh(labels, ratios - 1, left=1, color=np.where(ratios < 1, ORANGE, BLUE))
    axes.bar_label(drawn, [f"{_digits(ratio, 2)}×" for ratio in ratios], padding=3, fontsize=8)
    axes.set(xscale="log", xlabel="Times as fast as the peer", ylim=(len(bars), -1))
    axes.set_xlim(min(ratios.min() / 3, 1), 3 * ratios.max())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.tick_params(axis="y", labelsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    return figure
