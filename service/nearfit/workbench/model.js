// Step 3: a model's statistics, coefficients and plots.

import { listAll } from "./api.js";
import { byId, element, fieldFacts, offer, table, warnings } from "./dom.js";
import { classifiesMixture, SAMPLE } from "./mixture.js";
import { offerPrediction } from "./predict.js";
import { Step } from "./step.js";
import { showVersions } from "./versions.js";

const COEFFICIENT_HEADINGS = {
  output: "For", term: "Term", estimate: "Estimate", std_error: "Std. error",
  statistic: "t or z", p_value: "p-value", lower: "95% from", upper: "to",
};
const STATISTIC_LABELS = {
  n_rows: "rows", df_residual: "residual df", rss: "RSS", sigma: "σ", sigma_mle: "σ (MLE)",
  r_squared: "R²", adjusted_r_squared: "adjusted R²", f_statistic: "F", aic: "AIC", bic: "BIC",
};
const KINDS = {
  linear: "least squares", knn: "nearest neighbours", logistic: "logistic regression", network: "a neural network",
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

function plotRequest(model, plot, axes) {
  const [reference, saveAs] = [`${model.name}@${model.version}`, `${plot}.png`];
  if (plot === "boundary" && axes.x === "x1" && classifiesMixture(model)) {
    const json = { population: SAMPLE.population, dataset: SAMPLE.dataset, model: reference };
    return { method: "POST", path: "v1/theory/plots/boundary.png", json, saveAs };
  }
  const query = axes ? `?${new URLSearchParams(axes)}` : "";
  return { path: `v1/models/${reference}/plots/${plot}.png${query}`, saveAs };
}

function clearPlots() {
  for (const image of byId("plots").querySelectorAll("img")) URL.revokeObjectURL(image.src);
  byId("plots").replaceChildren();
}

async function draw(model, send) {
  clearPlots();
  for (const [plot, alt, axes] of plotsOf(model)) {
    const picture = await send(plotRequest(model, plot, axes));
    byId("plots").append(element("img", { alt, src: URL.createObjectURL(picture) }));
  }
}

function offerAxes(model, signature) {
  const isCategory = ({ type, levels }) => Boolean(levels) || type === "boolean";
  const names = signature.features.toSorted((a, b) => isCategory(a) - isCategory(b)).map(({ name }) => name);
  offer(across, names, names[0]);
  offer(up, names.length > 1 ? names : [], names[1]);
  up.parentNode.hidden = model.task === "regression";
  byId("axes").hidden = names.length < 2;
  across.onchange = up.onchange = ({ target }) => {
    const other = target === across ? up : across;
    if (other.value === target.value) other.value = names.find((name) => name !== target.value);
    step.run((send) => draw(model, send));
  };
}

async function offerStored(chosen = "") {
  const names = (await listAll("v1/models")).map((model) => model.name);
  offer(byId("models"), chosen ? names : ["", ...names], chosen);
  step.section.hidden = !names.length;
}

async function display(reference, send, focus) {
  const model = await send({ path: `v1/models/${reference}` });
  const signature = await send({ path: `v1/models/${reference}/signature` });
  clearPlots();
  step.show(
    element("h3", {}, `${reference}: ${model.targets.join(", ")} by ${KINDS[model.kind]}`),
    fieldFacts(model.statistics, STATISTIC_LABELS),
    warnings(model.warnings),
    model.coefficients && coefficients(model.coefficients));
  offerPrediction(model, signature);
  showVersions(model.name, openModel);
  offerAxes(model, signature);
  if (focus) byId("model-title").focus();
  await offerStored(model.name);
  await draw(model, send);
}

export const openModel = (reference, { focus } = {}) => step.run((send) => display(reference, send, focus));

export function startModels() {
  byId("models").onchange = ({ target: { value: name } }) => name && step.run(async (send) => {
    // Looked up now, as the live version may have changed. A name with none lists its newest.
    const listed = (await listAll("v1/models")).find((model) => model.name === name);
    await display(listed ? `${name}@${listed.version}` : name, send);
  });
  step.run(() => offerStored());
}
