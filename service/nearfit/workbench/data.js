// Step 1: get a table in, and show how it was read.

import { listAll } from "./api.js";
import { byId, element, fieldFacts, offer, onSubmit, shown, table, warnings } from "./dom.js";
import { offerFit } from "./fit.js";
import { drawMixture, SAMPLE } from "./mixture.js";
import { Step } from "./step.js";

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
  if ((column.minimum ?? column.earliest ?? null) === null) return "none";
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
  // The warning's way out is one of these options.
  if (chosenFile && dataset.warnings.length) byId("reading").open = true;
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
    // Options left from the last file must not apply unseen.
    if (options.length) byId("reading").open = true;
    step.show();
    byId("fit").hidden = true;
    await show(await send({ method: "PUT", path: `v1/datasets/${nameOf(file)}${query}`, file }));
  });
}

function showWithoutFile(fetchDataset) {
  chosenFile = null;
  step.run(async (send) => show(await fetchDataset(send)));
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
    if (event.dataTransfer.files.length) upload(event.dataTransfer.files[0]);
  };
  byId("choose").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    if (target.files.length) upload(target.files[0]);
    target.value = ""; // So that the same file, corrected, can be chosen again.
  };
  onSubmit(byId("reading-form"), () => upload(chosenFile));
  byId("example").onclick = () => mayReplace(SAMPLE.dataset) && showWithoutFile(drawMixture);
  byId("datasets").onchange = ({ target }) => target.value &&
    showWithoutFile((send) => send({ path: `v1/datasets/${target.value}` }));
  step.run(() => offerStored());
}
