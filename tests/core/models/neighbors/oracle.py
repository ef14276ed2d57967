"""kNN by plain subtraction, one query at a time, straight from the rules."""

import numpy as np


def squared_distances(x, query, categories=(), sds=1.0):
    gaps = (x - query) / sds
    gaps[:, list(categories)] = gaps[:, list(categories)] != 0
    return (gaps * gaps).sum(axis=1)


def places(squares, k):
    """1 for each row nearer than the k-th; those tied with it share what is left."""
    kth = np.sort(squares)[k - 1]
    tied = np.abs(squares - kth) <= 1e-9 * kth
    nearer = (squares < kth) & ~tied
    return nearer + tied * (k - nearer.sum()) / tied.sum()


def weights(squares, k, weighting="uniform"):
    found = places(squares, k)
    if weighting == "distance":
        found = found * (squares == 0) if squares.min() == 0 else found / np.sqrt(squares)
    return found / found.sum()


def label(squares, labels, n_classes, k, weighting="uniform"):
    votes = np.bincount(labels, weights(squares, k, weighting), n_classes)
    if n_classes == 2:
        return int(votes[1] > 0.5 + 1e-12)
    tied = np.flatnonzero(votes >= votes.max() - 1e-12)
    nearest = np.array([squares[labels == c].min() for c in tied])
    return tied[np.argmax(nearest <= nearest.min() * (1 + 1e-9))]


def curve(x, y, max_k, weighting="uniform", n_classes=0, categories=()):
    """[2, max_k]: the error at each k on the training rows, and with each one deleted in turn."""
    errors = np.zeros((2, max_k))
    for row in range(len(x)):
        squares = squared_distances(x, x[row], categories)
        for is_left_out, kept in enumerate([slice(None), np.arange(len(x)) != row]):
            for k in range(1, max_k + 1):
                if n_classes:
                    error = label(squares[kept], y[kept], n_classes, k, weighting) != y[row]
                else:
                    error = np.mean((weights(squares[kept], k, weighting) @ y[kept] - y[row]) ** 2)
                errors[is_left_out, k - 1] += error / len(x)
    return errors
