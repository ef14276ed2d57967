"""Set a dataset against the rows that trained a model."""

from nearfit.operations.dataset_rows import labelled_rows
from nearfit.registry.models import Served
from nearfit.runtime.services import Services
from nearfit.schemas.evaluations import Drift, DriftRequest, FeatureDrift
from nearfit.schemas.problems import reply_warnings
from nearfit_core.validation.drift import drift_cost, measure_drift


def drift(services: Services, served: Served, request: DriftRequest) -> Drift:
    with services.datasets.open(request.dataset) as dataset:
        cost = drift_cost(served.model, dataset.record.description.n_rows)
        with (
            services.affording(cost, "Measuring drift", "Use a smaller dataset"),
            services.memory.reservation() as reserve,
        ):
            features = served.model.signature.features
            frame, notices = labelled_rows(features, served.read_as, dataset, reserve)
            measured, found = measure_drift(served.model, frame)
    return Drift(
        model=served.name,
        version=served.version,
        dataset=request.dataset,
        dataset_revision=dataset.record.revision,
        n_rows=frame.n_rows,
        features=[FeatureDrift(**vars(own)) for own in measured],
        warnings=reply_warnings(notices + found),
    )
