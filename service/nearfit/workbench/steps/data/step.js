// Step 1: get a table in, and see how it was read.

import { send } from "../../app/api.js";
import { refresh } from "../../app/queries.js";
import { go, linkTo } from "../../app/route.js";
import { ask, attempt, state, updateIn } from "../../app/state.js";
import { datasetNamed, datasets, models } from "../../app/stored.js";
import { lookUp, uploader } from "../../app/uploads.js";
import { Card, Table, Waiting } from "../../ui/blocks.js";
import { Curl } from "../../ui/curl.js";
import { DropZone, FileButton } from "../../ui/drop.js";
import { Button } from "../../ui/fields.js";
import { html } from "../../ui/html.js";
import { ProblemNotice, Warnings } from "../../ui/notices.js";
import { kindLabel } from "../../words/labels.js";
import { count } from "../../words/numbers.js";
import { moveDraft } from "../fit/draft.js";
import { QuickFit } from "../fit/step.js";
import { Columns, FirstRows } from "./columns.js";
import { bikeHire, drawMixture } from "./examples.js";
import { ReadingOptions, uploadFixes } from "./reading.js";

const uploads = uploader("data", (name, earlierName) => {
  moveDraft(earlierName, name);
  go({ dataset: name });
});

export function takeFile(file) {
  if (state.busy.data) return;
  go({ step: "data", dataset: undefined });
  uploads.take(file);
}

const remove = (name) =>
  attempt("data", async () => {
    const stored = await lookUp(name);
    const isSure =
      stored &&
      (await ask({
        title: `Delete the dataset “${name}”?`,
        text: `Its ${count(stored.n_rows, "row")} cannot be brought back. Models fitted on it keep working.`,
        choices: [{ label: "Delete it", value: true, isDanger: true }],
      }));
    if (!isSure) return;
    await send({ method: "DELETE", path: `v1/datasets/${name}`, headers: { "If-Match": stored.etag } });
    moveDraft(null, name);
    updateIn("files", "data", undefined);
    await refresh();
    go({ dataset: undefined });
  });

function Reading({ upload, found }) {
  const hasTypes = upload.options.type?.length > 0;
  const forgetTypes = () => uploads.read({ options: { ...upload.options, type: undefined } });
  return html`<${ReadingOptions} name=${upload.name} options=${upload.options} found=${found} isBusy=${state.busy.data}
    onEdit=${uploads.edit} onRead=${() => uploads.read()}>
    ${
      hasTypes &&
      html`<p>You chose types: ${upload.options.type.join(", ")}. <${Button} look="link"
        onClick=${forgetTypes}>Detect them again<//></p>`
    }
  <//>`;
}

function Dataset({ dataset, upload }) {
  const setType = async (name, type) => {
    const others = (upload.options.type ?? []).filter((entry) => entry.replace(/:\w+$/, "") !== name);
    await uploads.read({ options: { ...upload.options, type: [...others, `${name}:${type}`] } });
    // A type that was refused must not stand in the way of the next reading.
    if (state.problems.data) uploads.edit({ options: upload.options });
  };
  const fixes = uploadFixes(upload, uploads);
  const actions = html`
    <a class="button" href=${linkTo({ dataset: undefined })}>All data</a>
    <${FileButton} onFile=${takeFile}>New file<//>
    <${Button} onClick=${() => remove(dataset.name)}>Delete<//>`;
  const size = `${count(dataset.n_rows, "row")}, ${count(dataset.columns.length, "column")}`;
  return html`
    <${Card} title=${dataset.name} lead=${upload ? `${size}, from ${upload.file.name}` : size} actions=${actions}>
      <${Warnings} warnings=${dataset.warnings} fixes=${fixes} />
      <${FirstRows} dataset=${dataset} />
    <//>
    <${QuickFit} dataset=${dataset} />
    <${Card} title="Columns" lead=${!upload && "To change a type, or how the file is read, drop the file here again."}>
      <${ProblemNotice} problem=${state.problems.data} fixes=${fixes} />
      ${upload && html`<${Reading} upload=${upload} found=${dataset.read_as} />`}
      <${Columns} dataset=${dataset} setType=${upload && setType} />
    <//>
    <${Curl} requests=${[upload?.stored.request]} />`;
}

function Stored() {
  const link = (text, route) => html`<a href=${linkTo(route)}>${text}</a>`;
  const datasetRow = ({ name, n_rows, columns }) => [link(name, { dataset: name }), n_rows, columns.length];
  const modelRow = ({ name, targets, kind, dataset }) => [
    link(name, { step: "model", model: name, version: undefined, dataset }),
    targets,
    kindLabel(kind),
  ];
  return html`<div class="pair">
    ${
      datasets().data.length > 0 &&
      html`<${Card} title="Stored datasets">
      <${Table} label="Datasets" columns=${[["Name"], ["Rows", true], ["Columns", true]]}
        rows=${datasets().data.map(datasetRow)} />
    <//>`
    }
    ${
      models().data.length > 0 &&
      html`<${Card} title="Stored models">
      <${Table} label="Models" columns=${[["Name"], ["Predicts"], ["Method"]]} rows=${models().data.map(modelRow)} />
    <//>`
    }
  </div>`;
}

function Start({ refused }) {
  const tryBikes = () => attempt("example", async () => takeFile(await bikeHire()));
  const tryMixture = () => attempt("example", async () => go({ dataset: await drawMixture() }));
  return html`
    <p class="lead">Drop a spreadsheet, pick the column to predict, and get a model that says how good it is and why.</p>
    ${
      refused &&
      html`<${Card} title=${refused.file.name}>
      ${state.busy.data && html`<${Waiting}>Reading the file…<//>`}
      <${ProblemNotice} problem=${state.problems.data} fixes=${uploadFixes(refused, uploads)} />
      <${Reading} upload=${refused} />
    <//>`
    }
    <${ProblemNotice} problem=${state.problems.example} />
    <${DropZone} look="large" title="Drop a file anywhere on the page" onFile=${takeFile}>
      <p class="quiet">
        No file at hand? Try <${Button} look="link" onClick=${tryBikes}>a made-up bike hire<//>${" or "}
        <${Button} look="link" onClick=${tryMixture}>the textbook's mixture<//>.
      </p>
    <//>
    <${Stored} />`;
}

export function DataStep() {
  const upload = state.files.data;
  const dataset = datasetNamed(state.route.dataset);
  if (!dataset) return html`<${Start} refused=${upload && !upload.stored && upload} />`;
  return html`<${Dataset} key=${dataset.name} dataset=${dataset}
    upload=${upload?.stored?.name === dataset.name ? upload : undefined} />`;
}
