// What each of the API's metrics means, and which one leads.

import { count, figure, percent } from "./numbers.js";

export const METRICS = {
  rmse: ["Typical error", "Root mean squared error, in the target's units. Lower is better.", figure],
  mae: ["Average error", "Mean absolute error, which large misses sway less. Lower is better.", figure],
  r_squared: ["Variation explained", "R². Higher is better, up to 100%.", percent],
  error_rate: ["Wrong answers", "The share of rows put in the wrong class. Lower is better.", percent],
  balanced_error_rate: [
    "Wrong answers, classes alike",
    "As if every class were equally common. Lower is better.",
    percent,
  ],
  auc: ["Ranking (AUC)", "How often a case outranks a non-case. 0.5 is chance and 1 is perfect.", figure],
  average_precision: ["Average precision", "How clean the top of the ranking is. Higher is better.", figure],
  log_loss: ["Log loss", "How far off the probabilities are. Lower is better.", figure],
  brier: ["Brier score", "The mean squared error of the probabilities. Lower is better.", figure],
};

const LEADING = {
  regression: { metric: "rmse", ranksBy: "mse", guess: "always guessing the average", fromError: Math.sqrt },
  classification: {
    metric: "error_rate",
    ranksBy: "error_rate",
    guess: "always guessing the commonest class",
    fromError: Number,
  },
};

/** The one error by which models of a task are compared. `fromError` makes it of a comparison's `error`. */
export function leading(task) {
  const [label, , write] = METRICS[LEADING[task].metric];
  return { ...LEADING[task], label, write };
}

const METHODS = {
  holdout: "held back from the fit",
  time: "each predicted from earlier rows only",
  group: "each predicted without its own group",
};

export const howTested = ({ method, n_rows }) =>
  `Tested on ${count(n_rows, "row")}, ${METHODS[method] ?? "each predicted as if it were new"}.`;
