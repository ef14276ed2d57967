"""Every metric, as scikit-learn computes it."""

import numpy as np
from sklearn import metrics


def of_numbers(truth, predicted, weights=None):
    given = {"y_true": truth, "y_pred": predicted, "sample_weight": weights}
    mse = metrics.mean_squared_error(**given)
    return {
        "mse": mse,
        "rmse": np.sqrt(mse),
        "mae": metrics.mean_absolute_error(**given),
        "r_squared": metrics.r2_score(**given, multioutput="variance_weighted"),
    }


def of_classes(truth, probabilities, positive=1, weights=None):
    """`truth` has indices of the columns of `probabilities`."""
    weighted, is_two = {"sample_weight": weights}, probabilities.shape[1] == 2
    labels = probabilities.argmax(axis=1)
    if is_two:
        labels = np.where(probabilities[:, positive] > 0.5 + 1e-12, positive, 1 - positive)
    found = {
        "error_rate": 1 - metrics.accuracy_score(truth, labels, **weighted),
        "balanced_error_rate": 1 - metrics.balanced_accuracy_score(truth, labels, **weighted),
        "log_loss": metrics.log_loss(truth, probabilities, **weighted),
        "brier": metrics.brier_score_loss(truth, probabilities, **weighted),
    }
    if is_two:
        pair = truth == positive, probabilities[:, positive]
        found["auc"] = metrics.roc_auc_score(*pair, **weighted)
        found["average_precision"] = metrics.average_precision_score(*pair, **weighted)
    return found
