"""What a request asks for, and the answer to it, before any format is chosen."""

from dataclasses import dataclass
from typing import Self

from nearfit.operations.predict.outputs import OUTPUTS
from nearfit.operations.predict.outputs.output import Output, Size, Subject
from nearfit.operations.predict.shapes import Shape
from nearfit.registry.models import Served
from nearfit.schemas.predictions import PredictFields
from nearfit_core.base.arrays import IntArray
from nearfit_core.modeling.model import Prediction, PredictOptions


@dataclass(frozen=True)
class Ask:
    fields: PredictFields
    options: PredictOptions
    outputs: tuple[Output, ...]

    @classmethod
    def of(cls, fields: PredictFields) -> Self:
        outputs = tuple(o for o in OUTPUTS if o.option is None or getattr(fields, o.option))
        return cls(fields, fields.question(), outputs)

    def size(self, subject: Subject, prediction: Prediction | None = None) -> Size:
        sizes = (output.size(subject, prediction) for output in self.outputs)
        figures, entries, text_bytes, key_bytes = zip(*sizes, strict=True)
        return Size(sum(figures), max(entries), sum(text_bytes), sum(key_bytes))


PLAIN_ASK = Ask.of(PredictFields())


# A key, its shape, and the rows that it has entries for, unless it has for all.
Part = tuple[str, Shape, IntArray | None]


class Answer:
    """One that `is_short` is written in one piece."""

    __slots__ = ("facts", "is_short", "parts", "prediction", "served")

    def __init__(
        self, served: Served, ask: Ask, subject: Subject, prediction: Prediction, is_short: bool
    ) -> None:
        self.served, self.prediction, self.is_short = served, prediction, is_short
        self.parts: list[Part] = []
        self.facts: dict[str, str] = {}
        for output in ask.outputs:
            predicted = None if output.covers_skipped_rows else prediction.predicted_rows
            for key, shape in output.shapes(subject, prediction).items():
                self.parts.append((key, shape, predicted))
            self.facts |= output.facts(prediction)
