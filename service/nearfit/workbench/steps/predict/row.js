// The form for one row.

import { query, refresh } from "../../app/queries.js";
import { attempt, formFor, state } from "../../app/state.js";
import { datasetNamed, referenceOf } from "../../app/stored.js";
import { Card } from "../../ui/blocks.js";
import { Curl } from "../../ui/curl.js";
import { asOptions, Button, Form, Input, Select } from "../../ui/fields.js";
import { html } from "../../ui/html.js";
import { loaded } from "../../ui/notices.js";
import { cell } from "../../words/numbers.js";
import { isNumeric } from "../data/columns.js";
import { Answer, COVERAGE, Neighbours } from "./answer.js";

const choicesOf = ({ type, levels }) => (type === "boolean" ? [false, true] : levels?.filter((level) => level != null));

/** So that trying a prediction takes one press. Without the dataset, the form starts blank. */
function typicalValue(feature, { mean, minimum, maximum, commonest, latest, n_missing } = {}) {
  if (feature.nullable && n_missing > commonest?.[0]?.count) return "";
  const choices = choicesOf(feature);
  if (choices) return choices.find((choice) => String(choice) === commonest?.[0]?.value) ?? choices[0];
  if (mean == null) return latest ?? "";
  if (feature.type === "integer") return String(Math.round(mean));
  const decimals = 2 - Math.floor(Math.log10(maximum - minimum || 1));
  return String(Number(mean.toFixed(Math.min(Math.max(decimals, 0), 100))));
}

function FeatureInput({ feature, column, value, onChange }) {
  const field = { name: `value of ${feature.name}`, label: feature.name, value, onChange };
  const choices = choicesOf(feature);
  if (choices)
    return html`<${Select} ...${field}
      options=${[...asOptions(choices), ...(feature.nullable ? [["", "(not known)"]] : [])]} />`;
  const hint = column?.minimum == null ? undefined : `${cell(column.minimum)} to ${cell(column.maximum)}`;
  const isDay = feature.type === "date" && column?.latest?.length === 10;
  return html`<${Input} ...${field} hint=${hint} type=${isNumeric(feature) ? "number" : isDay ? "date" : "text"}
    step="any" required=${!feature.nullable} />`;
}

const sent = (feature, value) => (value === "" ? null : isNumeric(feature) && !feature.levels ? Number(value) : value);

export function OneRow({ model, signature }) {
  const { supports, weights } = signature;
  // A weighted model's range depends on the row's own weight.
  const needsWeight = weights && !signature.features.some(({ name }) => name === weights);
  const features = [...signature.features, ...(needsWeight ? [{ name: weights, type: "number", nullable: true }] : [])];
  const columns = new Map(datasetNamed(model.dataset)?.columns.map((column) => [column.name, column]));
  const [{ typed, threshold, isAsked }, set] = formFor("row", model.name, { typed: new Map() });
  const entered = (feature) => {
    const value = typed.get(feature.name);
    const isAllowed = value !== undefined && (value === "" || (choicesOf(feature)?.includes(value) ?? true));
    return isAllowed ? value : typicalValue(feature, columns.get(feature.name));
  };
  const row = Object.fromEntries(features.map((feature) => [feature.name, sent(feature, entered(feature))]));
  const wanted = Object.entries({
    interval: COVERAGE,
    explain: true,
    neighbors: true,
    threshold: threshold ? threshold / 100 : undefined,
  });
  const json = { rows: [row], ...Object.fromEntries(wanted.filter(([option]) => supports.options.includes(option))) };
  const request = { method: "POST", path: `v1/models/${referenceOf(model)}/predict`, json };
  // The live version may have been changed elsewhere since the page last looked.
  const predict = () => attempt("predict", () => refresh().then(() => set({ isAsked: true })));
  const neighbours = isAsked && query(request).data?.neighbors?.[0];
  const input = (feature) => {
    const { name } = feature;
    const type = (value) => set({ typed: new Map(typed).set(name, value), isAsked: false });
    return html`<${FeatureInput} key=${name} feature=${feature} column=${columns.get(name)} value=${entered(feature)}
      onChange=${type} />`;
  };
  return html`
    <div class="pair">
      <${Card} title="Try one row" lead="It starts with typical values.">
        <${Form} class="stack" onSubmit=${predict}>
          <div class="fields narrow">${features.map(input)}</div>
          ${
            supports.options.includes("threshold") &&
            html`<${Threshold} signature=${signature} value=${threshold}
              onChange=${(value) => set({ threshold: value, isAsked: false })} />`
          }
          <div><${Button} type="submit" look="primary large" isBusy=${state.busy.predict}>Predict<//></div>
        <//>
      <//>
      <${Card} title="The answer" look=${isAsked ? "" : "blank"}>
        <div class="stack" aria-live="polite">
          ${
            isAsked
              ? loaded(
                  query(request),
                  (reply) => html`<${Answer} ...${{ model, signature, row, reply }} />`,
                  "Predicting…",
                )
              : html`<p class="quiet">Press Predict to see the answer for these values, and the reasons for it.</p>`
          }
        </div>
      <//>
    </div>
    ${neighbours && html`<${Neighbours} model=${model} signature=${signature} neighbours=${neighbours} />`}
    <${Curl} requests=${[request]} />`;
}

export const Threshold = ({
  signature,
  value,
  onChange,
}) => html`<${Input} name="threshold" type="number" min="0" max="100" step="any" placeholder="50"
  label="Answer “${signature.positive}” above this chance, in %" value=${value} onChange=${onChange} />`;
