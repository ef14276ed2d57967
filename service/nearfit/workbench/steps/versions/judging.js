// One error for all versions, and whether each is better than the live one.

import { query } from "../../app/queries.js";
import { asCandidate } from "../../app/schema.js";
import { contentsOf, referenceOf } from "../../app/stored.js";
import { howTested, leading } from "../../words/metrics.js";
import { count } from "../../words/numbers.js";
import { evaluation } from "../check/evaluation.js";

// A judge gives a version's `{error, note, verdict}`, or a query that has no reply yet.

export const isComparable = (a, b) => a.task === b.task && JSON.stringify(a.targets) === JSON.stringify(b.targets);

/** What each version measured when it was fitted. It may be of other rows, so it gives no verdict. */
const byOwnTest = ({ validation, task }) => ({
  data: validation
    ? { error: validation.metrics[leading(task).metric], note: howTested(validation) }
    : { note: "Not tested." },
});

const onNewRows = (dataset, live) => (model) => {
  const { metric, ranksBy } = leading(model.task);
  const against =
    live && model !== live && isComparable(model, live) ? { against: referenceOf(live), metric: ranksBy } : {};
  const asked = query(evaluation(model, dataset, against));
  if (!asked.data) return asked;
  const { n_rows, difference, warnings } = asked.data;
  const note = `On ${count(n_rows, "row")} of “${dataset.name}”.`;
  return { data: { error: asked.data[metric], note, verdict: difference?.verdict, warnings }, request: asked.request };
};

/** A model's own table flatters it, so each version's settings are fitted again, in the same folds. */
const inSameFolds = (dataset, anchor, versions) => {
  const rivals = versions.filter((model) => isComparable(model, anchor));
  // Whoever tested by time or by group knows that shuffled folds would flatter every version.
  const schemes = rivals.map(({ spec }) => spec.validation);
  const validation = schemes.find((scheme) => scheme?.column) ?? { method: "folds", folds: 5 };
  const json = {
    dataset: dataset.name,
    target: anchor.spec.target,
    validation,
    candidates: rivals.map(({ spec }) => asCandidate(spec)),
  };
  const asked = query({ method: "POST", path: "v1/comparisons", json, of: contentsOf(dataset) });
  // Refitting hides that a version has gone stale, so one of other rows is also tested as it stands.
  const isOfOtherRows = (model) => model.dataset !== dataset.name || model.dataset_revision !== dataset.revision;
  const standing = new Map(rivals.filter(isOfOtherRows).map((model) => [model, query(evaluation(model, dataset))]));
  const resultOf = (model) => {
    const refitted = asked.data.results.find(({ candidate }) => rivals[candidate] === model);
    const stored = standing.get(model)?.data;
    const error = stored?.[leading(model.task).ranksBy];
    // The two tables may share rows, so only a larger error can be believed.
    if (!stored || refitted.problem || error <= refitted.error) {
      const { n_rows, rows_skipped } = asked.data;
      const skipped = rows_skipped ? ` Not every version could be tested on the other ${rows_skipped}.` : "";
      return { ...refitted, note: `Refitted and tested on the same ${count(n_rows, "row")}.${skipped}` };
    }
    const note = `As it stands, on ${count(stored.n_rows, "row")} of “${dataset.name}”.`;
    return { error, std_error: stored.std_error, note };
  };
  return (model) => {
    if (!rivals.includes(model)) return { data: {} };
    if (asked.loading)
      return { waitingText: "Fitting each version again, on parts of the rows. This can take minutes…" };
    if (!asked.data) return asked;
    if ([model, anchor].some((each) => standing.get(each)?.loading)) return {};
    const [own, live] = [resultOf(model), resultOf(anchor)];
    if (own.problem) return { problem: own.problem };
    // The two errors rise and fall together, so this overstates the noise: a verdict is a safe one.
    const isClear = Math.abs(own.error - live.error) > 2 * Math.hypot(own.std_error, live.std_error);
    const verdict = isClear ? (own.error < live.error ? "better" : "worse") : "unclear";
    const canSay = anchor.live && model !== anchor && !live.problem;
    return {
      data: { error: leading(model.task).fromError(own.error), note: own.note, verdict: canSay ? verdict : undefined },
      request: asked.request,
    };
  };
};

export function judgeOn(dataset, versions, live) {
  if (!dataset) return byOwnTest;
  const isLearntFrom = versions.some((model) => model.dataset === dataset.name);
  return isLearntFrom ? inSameFolds(dataset, live ?? versions[0], versions) : onNewRows(dataset, live);
}
