"""Which predict options a fitted model can meet, and why not the others."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from nearfit_core.base.errors import Conflict, InvalidInput, NearfitError

if TYPE_CHECKING:
    from nearfit_core.modeling.model import Model


def unsupported(detail: str) -> InvalidInput:
    return InvalidInput("unsupported_option", detail)


def refit_needed(purpose: str) -> Conflict:
    return Conflict(
        "refit_needed",
        f"{purpose} needs a summary of the training rows, and this model was stored before nearfit "
        "kept one. Fit it again: its description has the spec.",
    )


def needs_one_target(model: "Model", purpose: str) -> NearfitError | None:
    """For whatever compares the prediction of one target with the training rows."""
    if (count := len(model.signature.targets)) > 1:
        return unsupported(
            f"{purpose} is for one target, and this model has {count}. Fit a model for each."
        )
    return refit_needed(purpose) if model.summary is None else None


def _interval(model: "Model") -> NearfitError | None:
    if model.signature.classes:
        return unsupported("interval is for numbers, and this model predicts classes. Omit it.")
    if "interval" not in model.kind.outputs:
        return unsupported(
            f"interval is not available for kind {model.kind.name!r}, which has no estimate of its "
            "own error. Omit it, or fit kind 'auto', 'linear' or 'knn'."
        )
    return None


def _neighbors(model: "Model") -> NearfitError | None:
    if "neighbors" in model.kind.outputs and model.estimator.neighbors_per_row():
        return None
    return unsupported(
        f"neighbors needs a model that keeps its training rows, and this {model.kind.name} model "
        "does not. Omit it, or fit kind 'knn', or 'auto' with effort 'normal'."
    )


def _on_unseen(model: "Model") -> NearfitError | None:
    refusing = [f for f in model.signature.features if f.levels and not f.keeps_gaps]
    if refusing and "on_unseen" not in model.kind.outputs:
        return unsupported(f"Kind {model.kind.name!r} cannot average over levels. Omit on_unseen.")
    is_lacking = model.kind.unseen_takes_shares and model.signature.lacks_shares
    return refit_needed("on_unseen") if is_lacking else None


def _explain(model: "Model") -> NearfitError | None:
    if model.terms and not model.terms.needs_summary:
        return None
    return needs_one_target(model, "explain")


def _loss(model: "Model") -> NearfitError | None:
    if model.signature.classes:
        return None
    return unsupported(
        "threshold and loss choose between classes, and this model predicts numbers. "
        "Refit it with task set to 'classification'."
    )


def _threshold(model: "Model") -> NearfitError | None:
    if (count := len(model.signature.classes or ())) > 2:
        return unsupported(
            f"threshold needs two classes, and this model has {count}. Use loss instead."
        )
    return _loss(model)


# For each option, its refusal by a model, or None if the model can meet it.
REFUSALS: dict[str, Callable[["Model"], NearfitError | None]] = {
    "interval": _interval,
    "neighbors": _neighbors,
    "explain": _explain,
    "on_unseen": _on_unseen,
    "threshold": _threshold,
    "loss": _loss,
}
