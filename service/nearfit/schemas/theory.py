"""Questions of decision theory, and their answers."""

from pydantic import BaseModel, Field

from nearfit.schemas.common import (
    REFERENCE_PATTERN,
    Count,
    Label,
    Loss,
    Name,
    Seed,
    Strict,
    example,
)
from nearfit.schemas.datasets import Dataset
from nearfit.schemas.fits import AnyOptions
from nearfit.schemas.populations import AnyPopulation
from nearfit.schemas.predictions import Rows

_MIXTURE = {"population": {"kind": "esl_mixture", "seed": 1}}
_SINE = {"population": {"kind": "additive", "function": "sine"}}


class DecisionRequest(Strict):
    model_config = example(
        {
            "probabilities": {"good": 0.9, "fraud": 0.1},
            "loss": {"good": {"approve": 0, "review": 2}, "fraud": {"approve": 50, "review": 4}},
        }
    )

    probabilities: dict[str, float] | list[float]
    classes: list[Label] | None = Field(None, description="Names a list of probabilities.")
    loss: Loss | None = None


class Decision(BaseModel):
    decision: Label
    expected_loss: dict[str, float]


class EdgeLength(BaseModel):
    edge_length: float


class SphereVolume(BaseModel):
    ratio: float
    log10_ratio: float


class NearestDistance(BaseModel):
    median_distance: float


class LogLikelihoodRequest(Strict):
    model_config = example({"observed": [1.0, 2.5, 2.9], "predicted": [1.1, 2.0, 3.0]})

    observed: list[float]
    predicted: list[float]
    sigma: float | None = Field(None, description="By default, its maximum-likelihood estimate.")


class LogLikelihood(BaseModel):
    log_likelihood: float | None
    rss: float | None
    sigma: float


class OnPopulation(Strict):
    population: AnyPopulation


class SampleRequest(OnPopulation):
    model_config = example(_MIXTURE | {"n": 200, "seed": 1, "dataset": "mixture"})

    n: Count
    seed: Seed = 0
    dataset: Name


class Sample(Dataset):
    population: AnyPopulation


class OptimalPredictionRequest(OnPopulation):
    model_config = example(_MIXTURE | {"rows": [[0.5, 0.5]]})

    rows: Rows
    loss: Loss | None = None


class OptimalPredictions(BaseModel):
    predictions: list[Label]
    probabilities: list[dict[str, float]] | None = None
    decisions: list[Label] | None = None
    expected_loss: list[dict[str, float]] | None = None


class _Simulated(OnPopulation):
    seed: Seed = 0
    draws: Count | None = Field(None, description="The points at which to integrate over X.")


class _Estimated(BaseModel):
    method: str
    draws: int | None = None


class BayesRateRequest(_Simulated):
    model_config = example(_MIXTURE)

    loss: Loss | None = None


class BayesRate(_Estimated):
    bayes_rate: float
    error_bound: float


class ExpectedErrorRequest(BayesRateRequest):
    model_config = example(_MIXTURE | {"model": "mixture"})

    model: str = Field(pattern=REFERENCE_PATTERN)


class ExpectedError(BayesRate):
    expected_error: float
    excess: float


class _Repeated(_Simulated):
    fit: AnyOptions
    repeats: Count = 100


class BiasVarianceRequest(_Repeated):
    model_config = example(_SINE | {"fit": {"kind": "knn", "k": 5}, "n": 100, "repeats": 50})

    n: Count
    rows: Rows | None = Field(None, description="Average over these, and not over X.")


class BiasVariance(_Estimated):
    bias_squared: float
    variance: float
    noise: float
    expected_error: float
    error_bound: float


class LearningCurveRequest(_Repeated):
    model_config = example(
        _MIXTURE | {"fit": {"kind": "knn", "k": "sqrt"}, "sizes": [50, 500], "repeats": 5}
    )

    sizes: list[Count]
    repeats: Count = 10
    loss: Loss | None = None


class LearningCurvePoint(BaseModel):
    n: int
    expected_error: float
    error_bound: float | None


class LearningCurve(_Estimated):
    points: list[LearningCurvePoint]
    bayes_rate: float
