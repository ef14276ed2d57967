// The example mixture. Its population is known, so its Bayes boundary can be drawn.

export const SAMPLE = { population: { kind: "esl_mixture", seed: 1 }, n: 200, seed: 1, dataset: "mixture" };
let drawnRevision = null;

export async function drawMixture(send) {
  const dataset = await send({ method: "POST", path: "v1/theory/sample", json: SAMPLE });
  drawnRevision = dataset.revision;
  return dataset;
}

/** The name alone is not enough: any table can be uploaded as `mixture`. */
export const classifiesMixture = (model) =>
  model.dataset === SAMPLE.dataset && model.dataset_revision === drawnRevision
  && model.targets.join() === "y" && model.features.join() === "x1,x2";
