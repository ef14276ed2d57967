// Step 4: predict one row, with its interval or its neighbours.

import { send as sendUnseen } from "./api.js";
import { byId, element, facts, offer, onSubmit, shown, table, warnings } from "./dom.js";
import { Step } from "./step.js";

const LEVEL = 0.95;
const step = new Step("predict");

function inputFor({ type, levels, nullable }) {
  const choices = type === "boolean" ? ["false", "true"] : levels;
  if (choices) return offer(element("select"), nullable ? [...choices, ""] : choices);
  const isNumeric = type === "number" || type === "integer";
  return element("input", { type: isNumeric ? "number" : "text", step: "any", required: !nullable });
}

function typicalValue({ type, mean, commonest, latest }) {
  if (mean == null) return commonest?.[0]?.value ?? latest;
  return type === "integer" ? Math.round(mean) : Number(mean.toPrecision(4));
}

/** So that trying a prediction takes one press. Without the dataset, the form stays blank. */
async function fillTypical(model, features, inputs) {
  const dataset = await sendUnseen({ path: `v1/datasets/${model.dataset}` }).catch(() => null);
  const columns = new Map(dataset?.columns.map((column) => [column.name, column]));
  features.forEach(({ name }, at) => {
    const [input, value] = [inputs[at], typicalValue(columns.get(name) ?? {})];
    const accepts = input.options
      ? [...input.options].some((option) => option.value === String(value))
      : input.value === "";
    if (value != null && accepts) input.value = value;
  });
}

function valueOf(input) {
  if (input.value === "") return null;
  return input.type === "number" ? input.valueAsNumber : input.value;
}

function show(reply, model) {
  const [prediction] = reply.predictions;
  const [interval, shares] = [reply.intervals?.[0], (reply.probabilities ?? reply.scores)?.[0]];
  const answers = model.targets.length > 1 ? Object.entries(prediction) : [[model.targets[0], prediction]];
  const range = (lower, upper) => `${shown(lower)} to ${shown(upper)}`;
  if (interval) answers.push(["95% of new rows", range(interval.lower, interval.upper)]);
  if (interval?.mean_lower != null) {
    answers.push(["95% for the mean", range(interval.mean_lower, interval.mean_upper)]);
  }
  step.show(
    facts(answers),
    warnings(reply.warnings),
    shares && table("Classes", ["Class", reply.probabilities ? "Probability" : "Score"], Object.entries(shares)),
    reply.neighbors && table("Neighbours", ["Row", "Distance", "Weight", model.targets.join(", ")],
      reply.neighbors[0].map(({ row, id, distance, weight, target }) =>
        [id ?? row, distance, weight, model.targets.length > 1 ? Object.values(target) : target])));
}

export function offerPrediction(model, { features }) {
  const form = byId("predict-form");
  const inputs = features.map(inputFor);
  form.replaceChildren(
    ...features.map((feature, at) => element("label", {}, feature.name, inputs[at])),
    element("button", {}, "Predict"));
  onSubmit(form, () => step.run(async (send) => {
    step.show();
    const json = {
      rows: [Object.fromEntries(features.map((feature, at) => [feature.name, valueOf(inputs[at])]))],
      ...(model.task === "regression" && model.targets.length === 1 && { interval: LEVEL }),
      ...(model.kind === "knn" && { neighbors: true }),
    };
    const path = `v1/models/${model.name}@${model.version}/predict`;
    show(await send({ method: "POST", path, json }), model);
  }));
  step.run(() => {
    step.show();
    return fillTypical(model, features, inputs);
  });
}
