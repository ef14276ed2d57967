"""The rows of a plot, its axes, and the notes that say what was left out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nearfit.operations.dataset_rows import labelled_rows
from nearfit.registry.models import Served
from nearfit.runtime.services import Services
from nearfit.tables.names import Names
from nearfit_core.base.arrays import FloatArray
from nearfit_core.base.errors import InvalidInput, NotFound, quote
from nearfit_core.base.limits import Cost
from nearfit_core.design.inputs import Findings, code_column
from nearfit_core.design.signature import Feature
from nearfit_core.modeling.model import Prediction, PredictOptions
from nearfit_core.modeling.slices import Plane, slice_rows, steps_along

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DOTS = 2_000
MOST_HELD_NAMED = 5
# A grid is made coarser until it takes about this long and has at most this many figures.
GRID_SECONDS, GRID_CELLS = 3.0, 2e7
GRID_SIDES = (240, 160, 100, 60, 40)


class Picture(NamedTuple):
    draw: Callable[["Axes"], None]
    subject: str  # Starts the title.
    notes: list[str]


@dataclass
class Scene:
    features: Sequence[Feature]
    rows: FloatArray  # Coded and complete: the features, then the targets.
    notes: list[str]

    def choose_axes(self, names: Sequence[str | None]) -> list[int]:
        """Where no name is given, the first numbers that vary, and then categories."""
        known = [feature.name for feature in self.features]
        found, _ = Names(known).require([n for n in names if n is not None], "The model")
        chosen = list(map(known.index, found))
        if len(set(chosen)) < len(chosen):
            raise unsupported_plot(f"x and y are both {quote(found[0])}. Name two features.")
        others = sorted(
            set(range(len(known))) - set(chosen),
            key=lambda i: (self.features[i].is_constant, bool(self.features[i].step_names), i),
        )
        axes = [others.pop(0) if name is None else chosen.pop(0) for name in names]
        self._note_held([self.features[index] for index in sorted(others)])
        return axes

    def plane_steps(self, axes: Sequence[int], side: int) -> tuple[FloatArray, FloatArray]:
        across, up = (steps_along(self.features[i], side, self.rows[:, i], 0.04) for i in axes)
        return across, up

    def _note_held(self, held: Sequence[Feature]) -> None:
        if held:
            named = [f"{f.name[:30]} = {f.spell(f.typical, 4)[:30]}" for f in held]
            rest = f", and {n} more" if (n := len(held) - MOST_HELD_NAMED) > 0 else ""
            self.notes.append(
                f"Held at typical values: {', '.join(named[:MOST_HELD_NAMED])}{rest}."
            )


def unsupported_plot(detail: str) -> InvalidInput:
    return InvalidInput("unsupported_plot", detail)


def model_scene(services: Services, served: Served, dataset: str | None, needs_rows: bool) -> Scene:
    signature = served.model.signature
    columns = [*signature.features, *signature.targets]
    fitted = services.models.describe(f"{served.name}@{served.version}")
    try:
        rows, notes, revision = dots(services, dataset or fitted.dataset, columns, served.read_as)
    except (NotFound, InvalidInput):
        if dataset or needs_rows:
            raise
        note = f"No rows are drawn: {fitted.dataset} has been deleted or replaced."
        return Scene(signature.features, np.empty((0, len(columns))), [note])
    if dataset is None and revision != fitted.dataset_revision:
        notes.append(f"{fitted.dataset} has changed since the fit, and is drawn as it is now.")
    return Scene(signature.features, rows, notes)


def dots(
    services: Services, name: str, columns: Sequence[Feature], read_as: Mapping[str, Any]
) -> tuple[FloatArray, list[str], int]:
    """Coded rows, few enough to draw; a note if that is not all; and the dataset's revision."""
    with services.datasets.open(name) as dataset, services.memory.reservation() as reserve:
        frame, _ = labelled_rows(columns, read_as, dataset, reserve)
        n_rows, findings = frame.n_rows, Findings()
        if n_rows > MOST_DOTS:
            chosen = np.random.default_rng(0).choice(n_rows, MOST_DOTS, replace=False)
            frame = frame.take(np.sort(chosen))
        rows = np.column_stack([code_column(f, frame.columns[f.name], findings) for f in columns])
    rows = rows[~np.isnan(rows).any(axis=1)]
    if not len(rows):
        fault = max(findings.faults, key=lambda fault: len(fault.rows))
        detail = f"No row of {quote(name)} can be drawn. {fault.explain(int(fault.rows[0]))}"
        raise InvalidInput(fault.code, detail, column=fault.column)
    note = f"{len(rows):,} of the {n_rows:,} rows of {name} are drawn."
    return rows, [note] if len(rows) < n_rows else [], dataset.record.revision


def predict_where_possible(
    services: Services, served: Served, x: FloatArray, question: PredictOptions
) -> Prediction:
    cost = served.model.predict_cost(len(x), question)
    cost = Cost(cost.seconds, cost.bytes + 24 * len(x) * served.model.signature.n_outputs)
    with services.affording(cost, "This plot", "Plot a smaller model"):
        return served.model.predict_coded(x, question)


def with_gaps(prediction: Prediction, figures: FloatArray) -> FloatArray:
    """A row for each row asked, NaN where it has no prediction."""
    whole = np.full((prediction.n_rows, figures.shape[1]), np.nan)
    whole[prediction.rows] = np.where(np.isfinite(figures), figures, np.nan)
    return whole


def grid_side(seconds_per_row: float, width: int) -> int:
    most = min(GRID_SECONDS / max(seconds_per_row, 1e-12), GRID_CELLS / width)
    return next((side for side in GRID_SIDES if side**2 <= most), GRID_SIDES[-1])


def model_plane(services: Services, served: Served, scene: Scene, axes: Sequence[int]) -> Plane:
    model, question = served.model, PredictOptions(on_bad_row="null")
    seconds = model.predict_cost(10_000, question).seconds / 10_000
    side = grid_side(seconds, len(scene.features) + model.signature.n_outputs)
    steps = scene.plane_steps(axes, side)
    grid = slice_rows(scene.features, dict(zip(axes, steps, strict=True)))
    prediction = predict_where_possible(services, served, grid, question)
    winners = np.full(len(grid), -1)
    winners[prediction.rows] = prediction.labels
    return Plane(steps, with_gaps(prediction, prediction.estimate.values), winners)
