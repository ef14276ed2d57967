"""A model's predictions of rows whose answers are known, pooled for the metrics."""

from dataclasses import dataclass, replace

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
from nearfit_core.modeling.model import Model, PredictOptions
from nearfit_core.validation.pooled import Pooled


@dataclass(frozen=True)
class Evaluated:
    signature: Signature
    rows: IntArray  # Of the table: those in `pooled`.
    pooled: Pooled
    bounds: tuple[FloatArray, FloatArray] | None  # Of the intervals, if they were asked for.
    class_names: list[str]  # The model's classes, then any that it never saw.
    baseline: Pooled | None  # None if the model was stored without its class shares.
    notices: list[Notice]


def evaluate(model: Model, frame: Frame, options: PredictOptions) -> Evaluated:
    """`frame` has a column for each feature and target, and may have the rows' weights."""
    signature, findings = model.signature, Findings(averages_unseen=options.on_unseen == "average")
    x = code_inputs(signature, frame, findings)
    column = frame.columns.get(signature.weights or "")
    weights = column.values if column is not None and column.levels is None else None
    if weights is not None:
        options = options.with_weights(weights)
    y = as_matrix(
        [code_column(t, frame.columns[t.name], findings, is_target=True) for t in signature.targets]
    )
    weightless = np.zeros(frame.n_rows, dtype=bool) if weights is None else weights == 0
    _excuse(findings, weightless)
    left_out = weightless | _drop_incomplete(findings, frame.n_rows)
    novel = _admit_novel_classes(signature, findings, y, options)
    findings.settle(options.on_bad_row)
    if findings.faults or left_out.any():
        usable = findings.sound_rows(frame.n_rows)
        prediction = model.predict_rows(x, usable[~left_out[usable]], options)
    else:
        prediction = model.predict_coded(x, options)
    notices = merge_notices(findings.notices + prediction.notices)
    if signature.weights and weights is not None:
        notices += _of_weights(signature.weights, weightless, weights[prediction.rows])
    if not len(rows := prediction.rows):
        causes = " ".join(notice.detail for notice in notices)
        raise InvalidInput("no_complete_rows", f"No row can be scored. {causes}".strip())
    names: list[str] = []
    if signature.classes is not None:
        names, y[:, 0] = _true_classes(signature, frame, y[:, 0], novel)
    pooled = Pooled(
        y if len(rows) == len(y) else y[rows],
        prediction.estimate.values,
        prediction.labels,
        signature.positive,
        model.estimator.gives_scores,
        prediction.loss,
    )
    baseline = _baseline(signature, pooled, options)
    extras = prediction.estimate.extras
    bounds = (extras["lower"], extras["upper"]) if "lower" in extras else None
    return Evaluated(signature, rows, pooled, bounds, names, baseline, notices)


def _baseline(signature: Signature, pooled: Pooled, options: PredictOptions) -> Pooled | None:
    if signature.classes is None:
        return pooled.predicting(np.array([target.mean for target in signature.targets]))
    if (shares := signature.targets[0].shares) is None:
        return None
    threshold = 0.5 if options.threshold is None else options.threshold
    return pooled.predicting(np.array(shares), threshold)


def _of_weights(name: str, weightless: BoolArray, scored: FloatArray) -> list[Notice]:
    notices, known = [], scored[~np.isnan(scored)]
    if len(rows := np.flatnonzero(weightless)):
        detail = (
            f"The figures leave out {count_of(len(rows), 'row')} with a weight of 0 in "
            f"{quote(name)}. To score every row, evaluate a table without that column."
        )
        notices.append(Notice("rows_skipped", detail, name, listed_rows(rows)))
    if len(known) and known.min() < known.max():
        detail = (
            f"The fit weighs rows by {quote(name)}, but these figures count every row once. For "
            "weighted figures, fit or compare with the column in validation.weights."
        )
        notices.append(Notice("unweighted_metrics", detail, name))
    return notices


def _excuse(findings: Findings, unscored: BoolArray) -> None:
    """What is wrong with a row that is not scored refuses nothing."""
    left = [replace(fault, rows=fault.rows[~unscored[fault.rows]]) for fault in findings.faults]
    findings.faults = [fault for fault in left if len(fault.rows)]


def _drop_incomplete(findings: Findings, n_rows: int) -> BoolArray:
    """A row with a gap is dropped whatever else is wrong with it."""
    incomplete = np.zeros(n_rows, dtype=bool)
    gaps = [fault for fault in findings.faults if fault.code == "missing_value"]
    for fault in gaps:
        incomplete[fault.rows] = True
    _excuse(findings, incomplete)
    if gaps:
        detail = (
            f"Left out {count_of(int(incomplete.sum()), 'row')} with a missing value in "
            f"{quote_all([fault.column for fault in gaps])}."
        )
        rows = listed_rows(np.flatnonzero(incomplete))
        findings.notices.append(Notice("rows_dropped", detail, rows=rows))
    return incomplete


def _admit_novel_classes(
    signature: Signature, findings: Findings, y: FloatArray, options: PredictOptions
) -> IntArray:
    """Rows of a class that training never saw are errors: leaving them out would flatter.

    They stay a fault if a loss has no cost for them, or if no label at all is known.
    """
    name = signature.targets[0].name
    fault = next(
        (f for f in findings.faults if (f.code, f.column) == ("unseen_category", name)), None
    )
    if fault is None or options.loss is not None or np.isnan(y).all():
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
