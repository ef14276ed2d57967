"""How well a model predicts rows whose answers are known."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from nearfit_core.base.arrays import BoolArray, FloatArray, IntArray
from nearfit_core.base.errors import (
    InvalidInput,
    Notice,
    count_of,
    listed_rows,
    merge_notices,
    quote,
    quote_all,
)
from nearfit_core.design.frame import Column, Frame, label_text
from nearfit_core.design.inputs import Findings, code_column, code_inputs
from nearfit_core.design.signature import Signature
from nearfit_core.design.training import as_matrix
from nearfit_core.modeling.model import Model, Prediction, PredictOptions


def evaluate(
    model: Model, frame: Frame, question: PredictOptions
) -> tuple[dict[str, Any], list[Notice]]:
    """`frame` has a column for each feature and target."""
    signature, findings = model.signature, Findings()
    x = code_inputs(signature, frame, findings)
    y = as_matrix([code_column(t, frame.columns[t.name], findings) for t in signature.targets])
    incomplete = _drop_incomplete(findings, frame.n_rows)
    novel = _admit_novel_classes(signature, findings, y, question)
    findings.settle(question.on_bad_row)
    usable = np.flatnonzero(~(incomplete | np.isnan(x).any(axis=1) | np.isnan(y).any(axis=1)))
    prediction = model.predict_rows(x, usable, question)
    if not len(rows := prediction.rows):
        causes = " ".join(notice.detail for notice in findings.notices)
        raise InvalidInput("no_complete_rows", f"No row can be scored. {causes}".strip())
    if signature.classes is None:
        figures = _regression_figures(signature, y[rows], prediction.estimate.values)
    else:
        names, truth = _true_classes(signature, frame, y[:, 0], novel)
        figures = _class_figures(model, names, truth[rows], prediction)
    return {"n_rows": len(rows), **figures}, merge_notices(findings.notices + prediction.notices)


def mean_and_std_error(losses: FloatArray) -> tuple[float, float]:
    """The mean, and SD / √n; NaN for one row."""
    unit = float(losses.max()) or 1.0  # Squared errors are squared again here.
    if len(losses) < 2 or not math.isfinite(unit):
        return float(losses.mean()), math.nan
    spread = float((losses / unit).std(ddof=1)) * unit
    return float(losses.mean()), spread / math.sqrt(len(losses))


def squared_errors(truth: FloatArray, predicted: FloatArray) -> FloatArray:
    """For each row of [n, K], averaged over the outputs."""
    with np.errstate(over="ignore"):
        return np.asarray(np.square(truth - predicted).mean(axis=1))


def _drop_incomplete(findings: Findings, n_rows: int) -> BoolArray:
    """A row with a gap is dropped whatever else is wrong with it."""
    incomplete = np.zeros(n_rows, dtype=bool)
    gaps = [fault for fault in findings.faults if fault.code == "missing_value"]
    for fault in gaps:
        incomplete[fault.rows] = True
    left = [replace(fault, rows=fault.rows[~incomplete[fault.rows]]) for fault in findings.faults]
    findings.faults = [fault for fault in left if len(fault.rows)]
    if gaps:
        detail = (
            f"Left out {count_of(int(incomplete.sum()), 'row')} with a missing value in "
            f"{quote_all([fault.column for fault in gaps])}."
        )
        rows = listed_rows(np.flatnonzero(incomplete))
        findings.notices.append(Notice("rows_dropped", detail, rows=rows))
    return incomplete


def _admit_novel_classes(
    signature: Signature, findings: Findings, y: FloatArray, question: PredictOptions
) -> IntArray:
    """Rows of a class that training never saw are errors: leaving them out would flatter.

    They stay a fault if a loss has no cost for them, or if no label at all is known.
    """
    name = signature.targets[0].name
    fault = next(
        (f for f in findings.faults if (f.code, f.column) == ("unseen_category", name)), None
    )
    if fault is None or question.loss is not None or np.isnan(y).all():
        return np.empty(0, dtype=np.int64)
    findings.faults = [other for other in findings.faults if other is not fault]
    y[fault.rows, 0] = -1
    detail = (
        f"Counted {count_of(len(fault.rows), 'row')} as wrong, because training never saw "
        f"the class in {quote(name)}."
    )
    findings.notices.append(Notice("unseen_class", detail, name, listed_rows(fault.rows)))
    return fault.rows


def _true_classes(
    signature: Signature, frame: Frame, codes: FloatArray, novel: IntArray
) -> tuple[list[str], IntArray]:
    """The model's classes followed by the novel ones, and each row's index among them."""
    truth = np.nan_to_num(codes).astype(np.int64)
    column: Column = frame.columns[signature.targets[0].name].as_categories()
    found, positions = np.unique(column.values[novel], return_inverse=True)
    truth[novel] = signature.n_outputs + positions
    novel_names = [label_text((column.levels or ())[int(code)]) for code in found]
    return [*signature.output_names, *novel_names], truth


def _regression_figures(
    signature: Signature, truth: FloatArray, predicted: FloatArray
) -> dict[str, Any]:
    def figures(outputs: slice) -> dict[str, Any]:
        y, estimate = truth[:, outputs], predicted[:, outputs]
        mse, std_error = mean_and_std_error(squared_errors(y, estimate))
        variance = float((y - y[0]).var(axis=0).mean())
        return {
            "mse": mse,
            "rmse": math.sqrt(mse),
            "mae": float(np.abs(y - estimate).mean()),
            "r_squared": 1 - mse / variance if variance else None,
            "std_error": std_error,
        }

    overall = figures(slice(None))
    if signature.listed_targets:
        overall["outputs"] = [
            {"output": name, "statistics": figures(slice(k, k + 1))}
            for k, name in enumerate(signature.output_names)
        ]
    return overall


def _class_figures(
    model: Model, names: list[str], truth: IntArray, prediction: Prediction
) -> dict[str, Any]:
    assert prediction.labels is not None
    classes = model.signature.output_names
    error_rate, std_error = mean_and_std_error((truth != prediction.labels).astype(np.float64))
    pairs, counts = np.unique(truth * len(classes) + prediction.labels, return_counts=True)
    confusion = {name: dict.fromkeys(classes, 0) for name in classes}
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        confusion.setdefault(names[pair // len(classes)], {})[classes[pair % len(classes)]] = count
    figures = {"error_rate": error_rate, "std_error": std_error, "confusion": confusion}
    figures["log_loss"] = None
    if not model.estimator.gives_scores and truth.max() < len(classes):
        of_truth = prediction.estimate.values[np.arange(len(truth)), truth]
        figures["log_loss"] = float(-np.log(of_truth).mean()) + 0.0 if of_truth.all() else None
    if prediction.loss is not None:
        figures["mean_loss"] = float(prediction.loss.costs[truth, prediction.decisions].mean())
    return figures
