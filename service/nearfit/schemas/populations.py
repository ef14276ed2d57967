"""Known joint distributions of X and Y."""

from typing import Annotated, Literal

from pydantic import Field

from nearfit.schemas.common import Count, Seed, Strict


class MixtureClass(Strict):
    means: list[list[float]]
    prior: float | None = Field(None, description="By default all are equal.")


class MixturePopulation(Strict):
    """Each class is an equal mixture of spherical Gaussians."""

    kind: Literal["mixture"]
    variance: float = 0.2
    classes: dict[str, MixtureClass]


class EslMixturePopulation(Strict):
    """Ten means for Blue from N((1, 0), I), and ten for Orange from N((0, 1), I)."""

    kind: Literal["esl_mixture"]
    seed: Seed | None = None


class AdditivePopulation(Strict):
    """Y = f(X) + ε, with X uniform on [-1, 1]^p."""

    kind: Literal["additive"]
    function: Literal["linear", "sine", "cubic", "gaussian_bump"]
    p: Count = 1
    noise_sd: float = 0.3


class Outcome(Strict):
    x: list[float]
    y: float | str = Field(description="Text means classes.")
    probability: float


class DiscretePopulation(Strict):
    kind: Literal["discrete"]
    outcomes: list[Outcome]


AnyPopulation = Annotated[
    MixturePopulation | EslMixturePopulation | AdditivePopulation | DiscretePopulation,
    Field(discriminator="kind"),
]
