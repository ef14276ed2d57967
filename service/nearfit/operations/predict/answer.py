"""What a request asks for, and the answer to it, before any format is chosen."""

from dataclasses import dataclass
from typing import NamedTuple, Self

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


class Part(NamedTuple):
    key: str
    shape: Shape
    predicted: IntArray | None  # The rows that it has entries for, unless it has for all.


class Answer:
    __slots__ = ("facts", "figures_a_row", "parts", "prediction", "served")

    def __init__(
        self, served: Served, ask: Ask, subject: Subject, prediction: Prediction, size: Size
    ) -> None:
        self.served, self.prediction, self.figures_a_row = served, prediction, size.figures
        self.parts: list[Part] = []
        self.facts: dict[str, str] = {}
        for output in ask.outputs:
            predicted = None if output.covers_skipped_rows else prediction.predicted_rows
            for key, shape in output.shapes(subject, prediction).items():
                self.parts.append(Part(key, shape, predicted))
            self.facts |= output.facts(prediction)
