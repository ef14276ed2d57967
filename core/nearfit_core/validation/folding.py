"""A table divided by a splitter: what every recipe that is validated on it shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from nearfit_core.base.arrays import BoolArray, FloatArray, IntArray
from nearfit_core.base.errors import InvalidInput, Notice, count_of, listed_rows, quote
from nearfit_core.design.frame import Column, Frame, Label
from nearfit_core.design.roles import Roles
from nearfit_core.design.signature import Levels, Task
from nearfit_core.design.training import as_matrix, recode
from nearfit_core.modeling.decision import Loss, LossSpec, choose_classes, read_loss
from nearfit_core.modeling.support import unsupported
from nearfit_core.validation.metrics import Question
from nearfit_core.validation.pooled import Pooled
from nearfit_core.validation.splitters import Rows, Splits, Splitter

Array = TypeVar("Array", FloatArray, IntArray)


@dataclass(frozen=True)
class Scheme:
    splitter: Splitter
    weights: str | None = None  # A column that weighs the rows in every metric.
    loss: LossSpec | None = None

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.splitter.column, self.weights) if name is not None]


@dataclass(frozen=True)
class Folding:
    """Arrays have an entry for each of `rows`."""

    splitter: Splitter
    splits: Splits
    n_table_rows: int
    rows: IntArray  # Those with a target, and a value in the scheme's columns.
    truth: FloatArray  # [rows, K] values, or [rows, 1] indices into `classes`.
    classes: tuple[Label, ...] | None
    positive: int | None
    loss: Loss | None
    weights: FloatArray | None
    notices: Sequence[Notice]

    @classmethod
    def of(cls, frame: Frame, roles: Roles, scheme: Scheme, columns: Mapping[str, Column]) -> Self:
        """`frame` has the targets of `roles`. `columns` has the scheme's."""
        truth, classes = _truth(frame, roles)
        if classes is None and scheme.loss is not None:
            raise unsupported("loss is for classes. Omit it, or set task to 'classification'.")
        usable, notices = np.asarray(~np.isnan(truth).any(axis=1)), []
        for name in scheme.columns:
            if len(gaps := np.flatnonzero(usable & np.isnan(columns[name].values))):
                usable[gaps] = False
                notices.append(_left_out(name, gaps))
        rows, splitter = np.flatnonzero(usable), scheme.splitter
        truth = truth if usable.all() else truth[rows]
        keys = _in_order(columns[splitter.column])[rows] if splitter.column else None
        strata = truth[:, 0].astype(np.int64) if classes else None
        return cls(
            splitter,
            splitter.split(Rows(len(rows), strata, keys)),
            frame.n_rows,
            rows,
            truth,
            classes,
            _positive(roles.positive, classes or ()),
            read_loss(scheme.loss, classes) if classes and scheme.loss is not None else None,
            _weights(columns[scheme.weights], scheme.weights)[rows] if scheme.weights else None,
            notices,
        )

    @property
    def question(self) -> Question:
        task: Task = "regression" if self.classes is None else "classification"
        return Question(task, self.positive is not None, self.loss is not None)

    @property
    def n_outputs(self) -> int:
        return self.truth.shape[1] if self.classes is None else len(self.classes)

    def pool(
        self, scored: IntArray, values: FloatArray, labels: IntArray | None, gives_scores: bool
    ) -> Pooled:
        """`values` and `labels` are of the rows `scored`."""
        weights = None if self.weights is None else at(self.weights, scored)
        truth = at(self.truth, scored)
        return Pooled(truth, values, labels, self.positive, gives_scores, self.loss, weights)

    def baseline(self, scored: IntArray, trainable: BoolArray) -> Pooled:
        """Each row predicted by the mean, or the class shares, of its split's training rows.

        Those lean away from the rows held out. So that this decides nothing, the baseline ranks no
        row above another, and in a shuffled scheme it names one class throughout. Otherwise,
        leaving one out of two equal classes, it would have an AUC of 0 and be wrong every time.
        """
        splits, used = self.splits, np.flatnonzero(trainable)
        truth, folds = at(self.truth, used), at(splits.fold_of, used) + 1
        weights = None if self.weights is None else at(self.weights, used)
        shape = splits.count + 1, self.n_outputs
        if self.classes is None:
            origin = truth[0]  # Sums about it keep their digits, and a constant stays exact.
            terms = (truth - origin).T * (1 if weights is None else weights)
            sums = np.column_stack([np.bincount(folds, term, shape[0]) for term in terms])
        else:
            origin, cells = np.zeros(1), folds * shape[1] + truth[:, 0].astype(np.int64)
            sums = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)
        sums = np.column_stack([sums, np.bincount(folds, weights, shape[0])])
        total = sums.sum(axis=0)
        learnt = total - sums[1:] if splits.trains_on_the_rest else sums.cumsum(0)[:-1]
        with np.errstate(invalid="ignore"):
            means = origin + learnt[:, :-1] / learnt[:, -1:]
            overall = np.broadcast_to(total[:-1] / total[-1], means.shape)
        tested_by, labels = at(splits.fold_of, scored), None
        if self.classes:
            shares = overall if self.splitter.shuffles else means
            labels = choose_classes(shares, self.positive)[0][tested_by]
        pooled = self.pool(scored, means.take(tested_by, axis=0), labels, False)
        return replace(pooled, ranks_rows=False)


def at(array: Array, places: IntArray) -> Array:
    """The rows at distinct, ascending `places`. If that is all of them, nothing is copied."""
    return array if len(places) == len(array) else array.take(places, axis=0)


def _truth(frame: Frame, roles: Roles) -> tuple[FloatArray, tuple[Label, ...] | None]:
    if roles.task == "regression":
        return as_matrix([frame.columns[name].values for name in roles.targets]), None
    column = frame.columns[roles.targets[0]].as_categories()
    levels, present = column.levels or (), column.values[~np.isnan(column.values)]
    classes = tuple(sorted(levels[int(code)] for code in np.unique(present)))
    index_of = {label: index for index, label in enumerate(classes)}
    return recode(column.values, [index_of.get(level) for level in levels])[:, None], classes


def _positive(named: Label | None, classes: tuple[Label, ...]) -> int | None:
    """A name that is no class is the recipe's to refuse."""
    if len(classes) != 2:
        return None
    lookup = Levels(classes)
    is_first = named is not None and 0 in (lookup.find(named), lookup.find_by_case(named))
    return 0 if is_first else 1


def _in_order(column: Column) -> FloatArray:
    if column.levels is None:
        return column.values
    rank_of = {level: rank for rank, level in enumerate(sorted(column.levels))}
    return recode(column.values, [rank_of[level] for level in column.levels])


def _weights(column: Column, name: str) -> FloatArray:
    if column.levels is not None or column.type == "date" or (column.values < 0).any():
        detail = f"validation.weights names {quote(name)}. Name a column of numbers, 0 or more."
        raise InvalidInput("bad_weights", detail, column=name)
    return column.values


def _left_out(name: str, rows: IntArray) -> Notice:
    detail = f"Validation left out {count_of(len(rows), 'row')} with no value in {quote(name)}."
    return Notice("rows_skipped", detail, name, listed_rows(rows))
