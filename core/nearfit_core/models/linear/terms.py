"""The exact Shapley values of a model that is linear in its coefficients.

Shapley values add over terms. A term is a product of factors, so its worth to a set S of its
features is the product of those factors at the row, times the training mean of the others' product.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nearfit_core.base.arrays import FloatArray
from nearfit_core.design.bases import Indicators, Number
from nearfit_core.design.signature import Signature
from nearfit_core.design.terms import Design, Term
from nearfit_core.modeling.terms import Explained
from nearfit_core.models.linear.estimators import LinearEstimator, LogisticEstimator
from nearfit_core.models.linear.predictor import Predictor, expand
from nearfit_core.models.linear.problem import chunk_spans

# An interaction of d features has 2ᵈ subsets. With more than this, sampling is cheaper.
MOST_SUBSETS, MOST_SUBSETS_A_TERM = 1_024, 8


class _Worth(NamedTuple):
    """Of one subset of a term's features."""

    coefficients: FloatArray  # [columns of the subset, K]
    features: list[int]  # All of the term's,
    shares: FloatArray  # and what each gains by this worth: [d, 1].


@dataclass(frozen=True, eq=False)
class LinearExplainer:
    explained: Explained
    base: FloatArray
    # Plain numbers give (x − centre)·slope. Other features have a slope of 0.
    centres: FloatArray  # [p]
    slopes: FloatArray  # [p, K]
    by_level: dict[int, FloatArray]  # [levels + 1, K]; the last, 0, is for an unseen one.
    subsets: Design
    worths: list[_Worth]
    offsets: FloatArray  # [p, K], from the empty subsets.

    def contributions(self, x: FloatArray) -> FloatArray:
        out = (x - self.centres)[:, :, None] * self.slopes + self.offsets
        for j, table in self.by_level.items():
            out[:, j] += table[x[:, j].astype(np.int64)]
        for matrix, rows in expand(self.subsets, x) if self.worths else ():
            for place, worth in zip(self.subsets.places, self.worths, strict=True):
                values = matrix[place].T @ worth.coefficients
                out[rows, worth.features] += values[:, None] * worth.shares
        return out

    def predictions_needed(self, n_rows: int) -> int:
        widest = max((len(worth.features) for worth in self.worths), default=1)
        return n_rows * min(2**widest, MOST_SUBSETS)


@dataclass(frozen=True, eq=False)
class LinearTerms:
    explained: Explained
    signature: Signature
    design: Design
    coefficients: FloatArray  # [width, K]

    @cached_property
    def _subsets(self) -> Design:
        """Of the terms whose training means the signature lacks."""
        return Design(
            tuple(
                tuple(term[i] for i in subset)
                for term in self.design.terms
                if not _is_plain(term)
                for subset in _subsets_of(term)
            )
        )

    @property
    def needs_summary(self) -> bool:
        return bool(self._subsets.terms) or self.signature.lacks_shares

    def sums(self, columns: Sequence[FloatArray]) -> FloatArray:
        subsets = self._subsets
        total = np.zeros(subsets.width)
        for rows in chunk_spans(len(columns[0]), subsets.width) if subsets.terms else ():
            if rows.stop > rows.start:
                matrix = np.empty((subsets.width, rows.stop - rows.start))
                subsets.fill(columns, rows, matrix)
                total += matrix.sum(axis=1)
        return total

    def centred(self, means: FloatArray) -> LinearExplainer:
        features, n_outputs = self.signature.features, self.coefficients.shape[1]
        centres = np.array([feature.mean for feature in features])
        slopes, offsets = np.zeros((2, len(features), n_outputs))
        base, by_level, worths = np.zeros(n_outputs), {}, []
        subset_means = (means[place] for place in self._subsets.places)
        for term, place in self.design:
            coefficients = self.coefficients[place]
            if not term:
                base += coefficients[0]
            elif not _is_plain(term):
                own = dict(zip(_subsets_of(term), subset_means, strict=False))
                mean = own[tuple(range(len(term)))] @ coefficients
                base += mean
                offsets[[j for j, _ in term]] -= mean / len(term)
                worths += [_worth(term, coefficients, subset, own) for subset in own]
            elif isinstance(basis := term[0].basis, Indicators):
                table = np.zeros((basis.stop + 1, n_outputs))
                table[basis.start : basis.stop] = coefficients
                table[-1] = mean = np.array(basis.shares) @ coefficients
                base += mean
                by_level[term[0].feature] = table - mean
            elif isinstance(basis, Number):
                slopes[j := term[0].feature] = coefficients[0] * basis.scale
                base += (centres[j] - basis.centre) * slopes[j]
        return LinearExplainer(
            self.explained, base, centres, slopes, by_level, self._subsets, worths, offsets
        )


def linear_terms(estimator: LinearEstimator) -> LinearTerms | None:
    predictor = estimator.predictor
    scale: Explained = "prediction" if estimator.smearing is None else "log_prediction"
    explained = "score" if predictor.signature.classes else scale
    return _terms(explained, predictor, predictor.coefficients)


def logistic_terms(estimator: LogisticEstimator) -> LinearTerms | None:
    predictor = estimator.predictor
    logits, positive = predictor.coefficients, predictor.signature.positive
    if positive is None:
        return _terms("score", predictor, logits - logits.mean(axis=1, keepdims=True))
    return _terms("log_odds", predictor, logits[:, [positive]] - logits[:, [1 - positive]])


def _terms(explained: Explained, predictor: Predictor, table: FloatArray) -> LinearTerms | None:
    terms = predictor.design.terms
    if sum(2 ** len(term) for term in terms) > MOST_SUBSETS + MOST_SUBSETS_A_TERM * len(terms):
        return None
    return LinearTerms(explained, predictor.signature, predictor.design, table)


def _is_plain(term: Term) -> bool:
    return len(term) <= 1 and all(type(basis) in (Number, Indicators) for _, basis in term)


def _subsets_of(term: Term) -> Iterator[tuple[int, ...]]:
    """All but the empty one, as places in the term."""
    for size in range(1, len(term) + 1):
        yield from combinations(range(len(term)), size)


def _worth(
    term: Term,
    coefficients: FloatArray,
    subset: tuple[int, ...],
    means: dict[tuple[int, ...], FloatArray],
) -> _Worth:
    d, size = len(term), len(subset)
    others = tuple(i for i in range(d) if i not in subset)
    # In Fortran order, since a term's first factor varies fastest.
    table = coefficients.reshape(*(basis.width for _, basis in term), -1, order="F")
    if others:
        mean = means[others].reshape([table.shape[i] for i in others], order="F")
        table = np.tensordot(mean, table, (range(len(others)), others))
    # The chance that, in a random order, a feature comes last of the subset or just after it.
    joins = 1 / (size * math.comb(d, size))
    follows = 1 / (len(others) * math.comb(d, size)) if others else 0
    shares = np.array([[joins if i in subset else -follows] for i in range(d)])
    return _Worth(table.reshape(-1, table.shape[-1], order="F"), [j for j, _ in term], shares)
