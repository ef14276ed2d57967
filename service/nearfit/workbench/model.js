// Step 3: a model's statistics, coefficients and plots.

import { listAll } from "./api.js";
import { byId, element, fieldFacts, offer, table, warnings } from "./dom.js";
import { offerPrediction } from "./predict.js";
import { Step } from "./step.js";
import { showVersions } from "./versions.js";

const COEFFICIENT_HEADINGS = {
  output: "For", term: "Term", estimate: "Estimate", std_error: "Std. error",
  statistic: "t or z", p_value: "p-value", lower: "95% from", upper: "to",
};
const step = new Step("model");
const [across, up] = [byId("across"), byId("up")];

function coefficients(terms) {
  const fields = Object.keys(COEFFICIENT_HEADINGS).filter((field) => terms.some((term) => term[field] != null));
  return table("Coefficients", fields.map((field) => COEFFICIENT_HEADINGS[field]),
    terms.map((term) => fields.map((field) => term[field])));
}

function plotsOf(model) {
  const [x, y] = [across.value, up.value];
  const isRegression = model.task === "regression";
  return [
    x && y && !isRegression && ["boundary", `Decision regions over ${x} and ${y}`, { x, y }],
    x && (isRegression || !y) && ["fit", `The fit along ${x}`, { x }],
    isRegression && ["residuals", "Residuals against predictions"],
    model.kind === "knn" && ["k-curve", "Error against k"],
  ].filter(Boolean);
}

async function draw(model, send) {
  for (const image of byId("plots").querySelectorAll("img")) URL.revokeObjectURL(image.src);
  byId("plots").replaceChildren();
  for (const [plot, alt, axes] of plotsOf(model)) {
    const query = axes ? `?${new URLSearchParams(axes)}` : "";
    const path = `v1/models/${model.name}@${model.version}/plots/${plot}.png${query}`;
    const picture = await send({ path, saveAs: `${plot}.png` });
    byId("plots").append(element("img", { alt, src: URL.createObjectURL(picture) }));
  }
}

function offerAxes(model, signature) {
  const numeric = signature.features
    .filter(({ type, levels }) => !levels && (type === "number" || type === "integer"))
    .map((feature) => feature.name);
  offer(across, numeric, numeric[0]);
  offer(up, numeric.length > 1 ? numeric : [], numeric[1]);
  up.parentNode.hidden = model.task === "regression";
  byId("axes").hidden = numeric.length < 2;
  across.onchange = up.onchange = () => step.run((send) => draw(model, send));
}

async function offerStored(chosen = "") {
  const stored = await listAll("v1/models");
  const names = stored.map((model) => model.name);
  offer(byId("models"), chosen ? names : ["", ...names], chosen);
  byId("models").onchange = ({ target }) => target.value &&
    openModel(`${target.value}@${stored[names.indexOf(target.value)].version}`);
  step.section.hidden = !names.length;
}

export function openModel(reference) {
  return step.run(async (send) => {
    const model = await send({ path: `v1/models/${reference}` });
    const signature = await send({ path: `v1/models/${reference}/signature` });
    step.show(
      element("h3", {}, `${reference}: ${model.kind} ${model.task} of ${model.targets.join(", ")}`),
      fieldFacts(model.statistics),
      warnings(model.warnings),
      model.coefficients && coefficients(model.coefficients));
    offerPrediction(model, signature);
    showVersions(model.name, openModel);
    offerAxes(model, signature);
    await offerStored(model.name);
    await draw(model, send);
  });
}

export const startModels = () => step.run(() => offerStored());
