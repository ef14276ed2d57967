"""Predict from a served model. Every way in, /v1 and /v2, ends here."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from nearfit.operations.predict.answer import PLAIN_ASK, Answer, Ask
from nearfit.operations.predict.batch import Batch
from nearfit.operations.predict.outputs.output import Size, Subject
from nearfit.operations.predict.plain_rows import code_plain_rows
from nearfit.registry.models import Served
from nearfit.runtime.pools import WorkPool
from nearfit.runtime.services import Services
from nearfit.settings import Settings
from nearfit_core.base import unforeseen
from nearfit_core.base.errors import count_of
from nearfit_core.base.limits import Cost, over_limit
from nearfit_core.modeling.model import Model

# The most that one prediction may keep the event loop from its other requests.
AT_ONCE_SECONDS = 5e-4
AT_ONCE_CELLS, AT_ONCE_TEXT_BYTES = 1_000, 1 << 17
# What a figure takes while its reply is written, and the copies that a text then has.
JSON_FIGURE_BYTES, TABLE_FIGURE_BYTES, TEXT_COPIES = 64, 56, 4


# For requests without options, which are most: the most rows yet found slight.
_most_plain_rows: WeakKeyDictionary[Model, int] = WeakKeyDictionary()


def predict_at_once(services: Services, served: Served, rows: list[Any], ask: Ask) -> Answer | None:
    """A few plain rows, without a frame or a thread. None means that `predicting` must do it."""
    model, n_rows = served.model, len(rows)
    subject = Subject(model, ask.fields)
    if ask is not PLAIN_ASK or not 0 < n_rows <= _most_plain_rows.get(model, 0):
        if not _is_slight(services.settings, subject, ask, n_rows):
            return None
        if ask is PLAIN_ASK:
            _most_plain_rows[model] = n_rows
    if (x := code_plain_rows(model.signature, rows, served.read_as)) is None:
        return None
    if not (prediction := unforeseen.within(AT_ONCE_SECONDS, model.predict_coded, x, ask.options)):
        return None
    services.telemetry.predicted_rows.inc(n_rows)
    return Answer(served, ask, subject, prediction, is_short=True)


def _is_slight(settings: Settings, subject: Subject, ask: Ask, n_rows: int) -> bool:
    model, options = subject.model, ask.options
    if not 0 < n_rows * len(model.signature.features) <= AT_ONCE_CELLS:
        return False
    if ask.fields.keep or options.explain or (model.signature.weights and ask.fields.interval):
        return False
    size = ask.size(subject)
    return (
        n_rows * size.figures <= min(AT_ONCE_CELLS, settings.max_reply_entries)
        and n_rows * (size.text_bytes + size.key_bytes) <= AT_ONCE_TEXT_BYTES
        and model.predict_cost(n_rows, options).seconds <= AT_ONCE_SECONDS
    )


def pool_for(services: Services, served: Served, ask: Ask) -> WorkPool:
    is_analysis = any(output.is_analysis(served.model) for output in ask.outputs)
    return services.analyses if is_analysis else services.batches


@contextmanager
def predicting(
    services: Services, served: Served, batch: Batch, ask: Ask, as_json: bool
) -> Iterator[Answer]:
    """Memory for the reply stays reserved within the block."""
    model, frame, n_rows = served.model, batch.frame, batch.frame.n_rows
    subject = Subject(model, ask.fields, batch.kept)
    cost, size = model.predict_cost(n_rows, ask.options), ask.size(subject)
    _check_limits(services.settings, model, ask, n_rows, size.entries * as_json)
    working = cost.bytes + 16 * n_rows * len(frame.columns)
    cost = Cost(cost.seconds, working + _reply_bytes(n_rows, size, as_json))
    with services.affording(cost, "This batch", "Send fewer rows") as reserve:
        prediction = model.predict(frame, ask.options)
        prediction.notices = batch.notices + prediction.notices
        size = ask.size(subject, prediction)
        _check_limits(services.settings, model, ask, n_rows, size.entries * as_json)
        reserve(working + _reply_bytes(n_rows, size, as_json))
        services.telemetry.predicted_rows.inc(n_rows)
        yield Answer(served, ask, subject, prediction, n_rows * size.figures <= AT_ONCE_CELLS)


def _reply_bytes(n_rows: int, size: Size, as_json: bool) -> int:
    figures = size.figures * (JSON_FIGURE_BYTES if as_json else TABLE_FIGURE_BYTES)
    return int(n_rows * (figures + TEXT_COPIES * size.text_bytes + 2 * size.key_bytes * as_json))


def _check_limits(settings: Settings, model: Model, ask: Ask, n_rows: int, entries: float) -> None:
    """A refusal says how many rows are within both the work and the reply limit."""

    def has_too_many(count: int) -> bool:
        return round(count * entries) > settings.max_reply_entries

    def seconds(count: int) -> float:
        return model.predict_cost(count, ask.options).seconds

    def is_past(count: int) -> bool:
        return has_too_many(count) or seconds(count) > settings.max_work_seconds

    if not is_past(n_rows):
        return
    n_fitting = bisect_left(range(1, n_rows), True, key=is_past)
    way_out = f"Send at most {count_of(n_fitting, 'row')}" if n_fitting else "Ask for less"
    if has_too_many(n_rows):
        cause = (
            f"The JSON reply would have {round(n_rows * entries):,} neighbours, probabilities or "
            "contributions"
        )
        way_out += ", ask for Arrow with Accept: application/vnd.apache.arrow.stream"
        raise over_limit("max_reply_entries", settings.max_reply_entries, cause, way_out)
    settings.limits.check_work(seconds(n_rows), "This batch", way_out)
