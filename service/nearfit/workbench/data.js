// Step 1: get a table in, and show how it was read.

import { listAll } from "./api.js";
import { byId, element, fieldFacts, offer, onSubmit, shown, table, warnings } from "./dom.js";
import { offerFit } from "./fit.js";
import { Step } from "./step.js";

const EXAMPLE = { population: { kind: "esl_mixture", seed: 1 }, n: 200, seed: 1, dataset: "mixture" };
const step = new Step("data");
let chosenFile = null;

function nameOf(file) {
  const stem = file.name.replace(/(\.\w+)?(\.gz)?$/, "").normalize("NFKD").replace(/\p{M}/gu, "");
  return stem.replace(/[^A-Za-z0-9_-]+/g, "-").replace(/^[-_]+|-+$/g, "").slice(0, 50) || "table";
}

function extent(column) {
  if (column.commonest) {
    return `${column.n_distinct} distinct: ${shown(column.commonest.slice(0, 3).map((level) => level.value))}`;
  }
  return `${shown(column.minimum ?? column.earliest)} to ${shown(column.maximum ?? column.latest)}`;
}

async function offerStored(chosen = "") {
  const names = (await listAll("v1/datasets")).map((dataset) => dataset.name);
  offer(byId("datasets"), chosen ? names : ["", ...names], chosen).parentNode.hidden = !names.length;
}

async function show(dataset) {
  step.show(
    element("h3", {}, `${dataset.name}: ${dataset.n_rows} rows`),
    fieldFacts(dataset.read_as ?? {}),
    warnings(dataset.warnings),
    table("Columns", ["Name", "Type", "Missing", "Values"],
      dataset.columns.map((column) => [column.name, column.type, column.n_missing, extent(column)])));
  offerFit(dataset);
  await offerStored(dataset.name);
}

// The page chose the name, so the user has not yet agreed to lose what is stored under it.
function mayReplace(name) {
  const isTaken = [...byId("datasets").options].some((option) => option.value === name);
  return !isTaken || confirm(`Replace the stored dataset "${name}"?`);
}

function upload(file) {
  const options = [...new FormData(byId("reading-form"))].filter(([, value]) => value);
  const query = options.length ? `?${new URLSearchParams(options)}` : "";
  step.run(async (send) => {
    if (!file) throw new Error("Choose a file first.");
    if (file !== chosenFile && !mayReplace(nameOf(file))) return;
    chosenFile = file;
    step.show();
    byId("fit").hidden = true;
    await show(await send({ method: "PUT", path: `v1/datasets/${nameOf(file)}${query}`, file }));
  });
}

export function startData() {
  const drop = byId("drop");
  document.ondragover = (event) => {
    event.preventDefault();
    drop.classList.add("over");
  };
  document.ondragleave = () => drop.classList.remove("over");
  document.ondrop = (event) => {
    event.preventDefault();
    drop.classList.remove("over");
    upload(event.dataTransfer.files[0]);
  };
  byId("file").onchange = ({ target }) => target.files.length && upload(target.files[0]);
  onSubmit(byId("reading-form"), () => upload(chosenFile));
  byId("example").onclick = () => mayReplace(EXAMPLE.dataset) && step.run(async (send) =>
    show(await send({ method: "POST", path: "v1/theory/sample", json: EXAMPLE })));
  byId("datasets").onchange = ({ target }) => target.value && step.run(async (send) =>
    show(await send({ path: `v1/datasets/${target.value}` })));
  return step.run(() => offerStored());
}
