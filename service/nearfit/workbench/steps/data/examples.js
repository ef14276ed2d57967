// Data to try the page with.

import { send } from "../../app/api.js";
import { refresh } from "../../app/queries.js";
import { state, update } from "../../app/state.js";
import { datasetNamed } from "../../app/stored.js";
import { freeName, lookUp } from "../../app/uploads.js";

export const MIXTURE = { kind: "esl_mixture", seed: 1 };

/** Two years of a made-up bike hire. */
export const bikeHire = async () =>
  new File([await send({ path: "workbench/examples/bike-hire.csv" })], "bike-hire.csv");

/** Draws a sample of the book's mixture under a name that is free, and gives that name. */
export async function drawMixture() {
  const dataset = (await lookUp("mixture")) ? await freeName("mixture") : "mixture";
  await send({ method: "POST", path: "v1/theory/sample", json: { population: MIXTURE, n: 200, seed: 1, dataset } });
  await refresh();
  update({ mixture: datasetNamed(dataset) });
  return dataset;
}

/** Then its Bayes boundary is known. The name is not enough: any table can be called `mixture`. */
export const classifiesMixture = (model) =>
  model.dataset === state.mixture?.name &&
  model.dataset_revision === state.mixture.revision &&
  model.targets.join() === "y" &&
  model.features.join() === "x1,x2";
