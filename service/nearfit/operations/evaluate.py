"""Score a model on a dataset whose answers are known."""

from collections.abc import Mapping, Sequence
from typing import Any

from nearfit.registry.chunks import read_whole
from nearfit.registry.datasets import OpenDataset
from nearfit.registry.memory_budget import Reserve
from nearfit.runtime.services import Services
from nearfit.schemas.predictions import EvaluateRequest
from nearfit.schemas.problems import warnings_of
from nearfit.store.receipts import Reply
from nearfit.tables import dataset_for_model
from nearfit.tables.names import Names
from nearfit_core.base.errors import Notice
from nearfit_core.base.limits import Cost
from nearfit_core.design.frame import Frame
from nearfit_core.design.signature import Feature
from nearfit_core.validation import evaluation


def evaluate(services: Services, reference: str, request: EvaluateRequest) -> Reply:
    served, question = services.models.serve(reference), request.question()
    with services.datasets.open(request.dataset) as dataset:
        n_rows, signature = dataset.record.description.n_rows, served.model.signature
        cost = served.model.predict_cost(n_rows, question)
        copies = 24 * n_rows * (len(signature.features) + signature.n_outputs)
        cost = Cost(cost.seconds, cost.bytes + copies)
        with (
            services.affording(cost, "This evaluation", "Use a smaller dataset"),
            services.memory.reservation() as reserve,
        ):
            wanted = [*signature.features, *signature.targets]
            frame, notices = labelled_rows(wanted, served.read_as, dataset, reserve)
            figures, found = evaluation.evaluate(served.model, frame, question)
    return {
        "model": served.name,
        "version": served.version,
        "dataset": request.dataset,
        "dataset_revision": dataset.record.revision,
        **figures,
        "warnings": warnings_of(notices + found),
    }


def labelled_rows(
    wanted: Sequence[Feature], read_as: Mapping[str, Any], dataset: OpenDataset, reserve: Reserve
) -> tuple[Frame, list[Notice]]:
    """A model's features and targets, read from a dataset with the model's types."""
    names = Names(column.name for column in dataset.record.description.columns)
    columns, _ = names.require([feature.name for feature in wanted], "The dataset")
    table = read_whole(dataset.chunks, columns, reserve, "an evaluation")
    return dataset_for_model(table, wanted, read_as)
