// Step 2: choose a model, and watch it being fitted.

import { send as sendUnseen } from "./api.js";
import { byId, element, offer, onSubmit } from "./dom.js";
import { openModel } from "./model.js";
import { Step } from "./step.js";

const POLL_MILLISECONDS = 200;
const step = new Step("fit");
const form = byId("fit-form");
const { target, kind, task, k, ridge, missing, standardize, live, model } = form.elements;
const boxes = () => [...byId("features").querySelectorAll("input")];
const numberOrWord = (text) => Number.isNaN(Number(text)) ? text : Number(text);
let dataset = null;

function keepConsistent() {
  k.parentNode.hidden = k.disabled = kind.value !== "knn";
  ridge.parentNode.hidden = ridge.disabled = kind.value === "knn";
  for (const box of boxes()) box.disabled = box.value === target.value;
}

export function offerFit(chosen) {
  dataset = chosen;
  const names = dataset.columns.map((column) => column.name);
  offer(target, names, names.at(-1));
  // Text that differs in most rows is a label for the row, and teaches a model nothing.
  byId("features").replaceChildren(...dataset.columns.map(({ name, type, n_distinct }) => {
    const checked = !(type === "text" && n_distinct > dataset.n_rows / 2);
    return element("label", { className: "tick" }, element("input", { type: "checkbox", value: name, checked }), name);
  }));
  model.value = dataset.name;
  keepConsistent();
  step.run(() => {});
}

function request() {
  return {
    name: model.value,
    dataset: dataset.name,
    target: target.value,
    kind: kind.value,
    features: boxes().filter((box) => box.checked && !box.disabled).map((box) => box.value),
    missing: missing.value,
    ...(task.value && { task: task.value }),
    ...(!k.disabled && k.value && { k: numberOrWord(k.value) }),
    ...(!ridge.disabled && ridge.value && { ridge: numberOrWord(ridge.value) }),
    ...(standardize.checked && { standardize: true }),
    ...(!live.checked && { live: false }),
  };
}

async function resultOf(job, send) {
  const path = `v1/jobs/${job.id}`;
  const [bar, cancel] = [form.querySelector("progress"), byId("cancel")];
  // The job may have ended meanwhile. The next poll tells either way.
  cancel.onclick = () => sendUnseen({ method: "DELETE", path }).catch(() => {});
  bar.hidden = cancel.hidden = false;
  bar.value = job.progress;
  try {
    job = await send({ path });
    while (job.state === "queued" || job.state === "running") {
      bar.value = job.progress;
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      job = await sendUnseen({ path });
    }
  } finally {
    bar.hidden = cancel.hidden = true;
  }
  if (!job.result) throw new Error(job.error?.detail ?? "The fit was cancelled.");
  return job.result;
}

form.onchange = keepConsistent;
// A double click is one fit, not two versions.
onSubmit(form, () => step.isBusy || step.run(async (send) => {
  const headers = { Prefer: "respond-async" };
  const job = await send({ method: "POST", path: "v1/models", json: request(), headers });
  const fitted = await resultOf(job, send);
  openModel(`${fitted.name}@${fitted.version}`, { focus: true });
}));
