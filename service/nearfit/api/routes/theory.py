"""/v1/theory"""

from functools import partial
from typing import Annotated

from fastapi import Query, Response

from nearfit.api.call import Call
from nearfit.api.parameters import examples
from nearfit.api.replies import json_reply
from nearfit.api.routing import router
from nearfit.api.submitting import OR_A_JOB, Prefer, submit
from nearfit.operations import simulate
from nearfit.schemas import theory as schemas
from nearfit_core import theory

routes = router("theory", prefix="/v1/theory")

Dimension = Annotated[int, Query(ge=1, description="Features.", openapi_examples=examples(p=10))]
Fraction = Annotated[
    float, Query(ge=0, le=1, description="Of the volume.", openapi_examples=examples(r=0.1))
]
Points = Annotated[int, Query(ge=1, description="Points.", openapi_examples=examples(n=500))]


@routes.post("/bayes-decision", response_model=schemas.Decision)
async def bayes_decision(call: Call, request: schemas.DecisionRequest) -> Response:
    """The action of least expected loss."""
    sent = (request.probabilities, request.classes, request.loss, call.services.settings.limits)
    return json_reply(await call.run(call.services.analyses, partial(theory.decide, *sent)))


@routes.get("/edge-length", response_model=schemas.EdgeLength)
async def edge_length(p: Dimension, r: Fraction) -> Response:
    """The edge of the sub-cube that holds the fraction r of the unit cube: r^(1/p)."""
    return json_reply(theory.edge_length(p, r))


@routes.get("/sphere-volume", response_model=schemas.SphereVolume)
async def sphere_volume(p: Dimension) -> Response:
    """The share of a cube that its inscribed ball fills."""
    return json_reply(theory.sphere_volume(p))


@routes.get("/nearest-distance", response_model=schemas.NearestDistance)
async def nearest_distance(p: Dimension, n: Points) -> Response:
    """The median distance from the centre of the unit ball to the nearest of n uniform points."""
    return json_reply(theory.nearest_distance(p, n))


@routes.post("/log-likelihood", response_model=schemas.LogLikelihood)
async def log_likelihood(call: Call, request: schemas.LogLikelihoodRequest) -> Response:
    """Of the observed values, if they are the predicted ones plus Gaussian noise."""
    work = partial(theory.log_likelihood, request.observed, request.predicted, request.sigma)
    return json_reply(await call.run(call.services.analyses, work))


@routes.post("/sample", status_code=201, response_model=schemas.Sample, responses=OR_A_JOB)
async def draw_sample(
    call: Call, request: schemas.SampleRequest, prefer: Prefer = None
) -> Response:
    """Draw rows from a population, and save them as a dataset."""
    return await submit(call, partial(simulate.plan_sample, call.services, request), prefer, 201)


@routes.post("/optimal-prediction", response_model=schemas.OptimalPredictions, responses=OR_A_JOB)
async def optimal_prediction(
    call: Call, request: schemas.OptimalPredictionRequest, prefer: Prefer = None
) -> Response:
    """The regression function E(Y|X=x), or the Bayes classifier."""
    plan = partial(simulate.plan_optimal_prediction, call.services, request)
    return await submit(call, plan, prefer)


@routes.post("/bayes-rate", response_model=schemas.BayesRate, responses=OR_A_JOB)
async def bayes_rate(
    call: Call, request: schemas.BayesRateRequest, prefer: Prefer = None
) -> Response:
    """The least error that any rule can reach."""
    return await submit(call, partial(simulate.plan_bayes_rate, call.services, request), prefer)


@routes.post("/expected-error", response_model=schemas.ExpectedError, responses=OR_A_JOB)
async def expected_error(
    call: Call, request: schemas.ExpectedErrorRequest, prefer: Prefer = None
) -> Response:
    """A fitted model's error over the whole population. The example needs the fit `mixture`."""
    return await submit(call, partial(simulate.plan_expected_error, call.services, request), prefer)


@routes.post("/bias-variance", response_model=schemas.BiasVariance, responses=OR_A_JOB)
async def bias_variance(
    call: Call, request: schemas.BiasVarianceRequest, prefer: Prefer = None
) -> Response:
    """The three parts of the expected error, over fresh training samples."""
    return await submit(call, partial(simulate.plan_bias_variance, call.services, request), prefer)


@routes.post("/learning-curve", response_model=schemas.LearningCurve, responses=OR_A_JOB)
async def learning_curve(
    call: Call, request: schemas.LearningCurveRequest, prefer: Prefer = None
) -> Response:
    """The expected error against the size of the training sample."""
    return await submit(call, partial(simulate.plan_learning_curve, call.services, request), prefer)
