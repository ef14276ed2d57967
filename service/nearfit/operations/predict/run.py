"""Predict from a served model. Every way in, /v1 and /v2, ends here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nearfit.operations.predict.plain_rows import code_plain_rows
from nearfit.registry.models import Served
from nearfit.runtime.services import Services
from nearfit_core.base import unforeseen
from nearfit_core.base.errors import Notice
from nearfit_core.base.limits import Cost, over_limit
from nearfit_core.design.frame import Frame
from nearfit_core.modeling.model import Prediction, PredictOptions

# The most that one prediction may keep the event loop from its other requests.
AT_ONCE_SECONDS = 5e-4
AT_ONCE_CELLS = 1_000
# What a figure takes while its reply is built.
JSON_ENTRY_BYTES, TABLE_ENTRY_BYTES = 160, 48


def predict_at_once(
    services: Services, served: Served, rows: list[Any], question: PredictOptions
) -> Prediction | None:
    """A few plain rows, without a frame or a thread. None means that `predicting` must do it."""
    model = served.model
    n_entries = len(rows) * _entries_per_row(served, question)
    if not 0 < len(rows) * len(model.signature.features) <= AT_ONCE_CELLS:
        return None
    if n_entries > min(AT_ONCE_CELLS, services.settings.max_reply_entries):
        return None
    if model.predict_cost(len(rows), question).seconds > AT_ONCE_SECONDS:
        return None
    if (x := code_plain_rows(model.signature, rows, served.read_as)) is None:
        return None
    if prediction := unforeseen.within(AT_ONCE_SECONDS, model.predict_coded, x, question):
        services.telemetry.predicted_rows.inc(len(rows))
    return prediction


@contextmanager
def predicting(
    services: Services,
    served: Served,
    read: tuple[Frame, list[Notice]],
    question: PredictOptions,
    as_json: bool,
) -> Iterator[Prediction]:
    """Memory for the reply stays reserved within the block."""
    (frame, notices), model = read, served.model
    n_entries = frame.n_rows * _entries_per_row(served, question)
    if as_json and (model.signature.classes or question.requested.neighbors):
        _check_entries(services, n_entries)
    cost = model.predict_cost(frame.n_rows, question)
    held = 16 * frame.n_rows * len(frame.columns)
    held += n_entries * (JSON_ENTRY_BYTES if as_json else TABLE_ENTRY_BYTES)
    with services.affording(Cost(cost.seconds, cost.bytes + held), "This batch", "Send fewer rows"):
        prediction = model.predict(frame, question)
        prediction.notices = notices + prediction.notices
        if as_json and (neighbors := prediction.estimate.neighbors):
            _check_entries(services, len(neighbors.rows))  # Ties can list more than k a row.
        services.telemetry.predicted_rows.inc(frame.n_rows)
        yield prediction


def _entries_per_row(served: Served, question: PredictOptions) -> int:
    """The length of the longest list or object that each row gets."""
    model, loss = served.model, question.loss
    n_neighbors = model.estimator.neighbors_per_row() if question.requested.neighbors else 0
    n_actions = max(map(len, loss.values()), default=0) if isinstance(loss, dict) else 0
    return max(model.signature.n_outputs, n_neighbors, n_actions)


def _check_entries(services: Services, n_entries: int) -> None:
    if n_entries > (limit := services.settings.max_reply_entries):
        cause = f"The JSON reply would have {n_entries:,} neighbours or probabilities"
        way_out = "Send fewer rows, ask for Arrow with Accept: application/vnd.apache.arrow.stream"
        raise over_limit("max_reply_entries", limit, cause, way_out)
