// One row's prediction, with its range, its reasons and the rows most like it.

import { trainingRow } from "../../app/stored.js";
import { Badge, Card, Table } from "../../ui/blocks.js";
import { Bars } from "../../ui/charts.js";
import { html, reveal } from "../../ui/html.js";
import { Warnings } from "../../ui/notices.js";
import { cell, changesLike, figure, figuresLike, percent } from "../../words/numbers.js";
import { isNumeric } from "../data/columns.js";

export const COVERAGE = 0.9;
const MOST_REASONS = 8;
const MOST_NEIGHBOURS = 10;
const SCALES = {
  log_prediction: "the logarithm of the prediction",
  log_odds: "the log-odds",
  score: "the score",
  probability: "the chance",
};

function Value({ target, prediction, interval }) {
  const hasRange = interval?.lower != null;
  const write = figuresLike(hasRange ? [interval.lower, interval.upper] : [prediction]);
  return html`<div class="answer" ref=${reveal}>
    <h3>${target}</h3>
    <output aria-label=${target}>${typeof prediction === "number" ? write(prediction) : cell(prediction)}</output>
    ${
      hasRange &&
      html`<p>Likely <strong>${write(interval.lower)} to ${write(interval.upper)}</strong>
        <small>Such a range holds about 9 rows in 10.</small></p>`
    }
  </div>`;
}

function Classes({ shares, areChances }) {
  const bars = Object.entries(shares)
    .toSorted(([, a], [, b]) => b - a)
    .slice(0, MOST_REASONS);
  const label = areChances ? "Chance of each class" : "Score of each class";
  return html`<h3>${label}</h3>
    <${Bars} label=${label} most=${1}
      bars=${bars.map(([name, value]) => ({ label: name, value, text: areChances ? percent(value) : figure(value) }))} />`;
}

function Reasons({ explanation: { base, contributions }, explained, about, row }) {
  const sorted = Object.entries(contributions).toSorted(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const parts = sorted.slice(0, MOST_REASONS).map(([name, value]) => [`${name}: ${cell(row[name])}`, value]);
  const rest = sorted.slice(MOST_REASONS);
  if (rest.length) parts.push([`${rest.length} others`, rest.reduce((sum, [, value]) => sum + value, 0)]);
  const isChance = explained === "probability";
  const [scale, unit] = isChance ? [100, " points"] : [1, ""];
  const change = changesLike(parts.map(([, value]) => scale * value));
  const write = (value) => change(scale * value) + unit;
  const what = `${SCALES[explained] ?? "the prediction"}${about == null ? "" : ` of “${about}”`}`;
  return html`<h3>Why</h3>
    <p class="quiet">For an average row, ${what} is ${isChance ? percent(base) : figure(base)}. These values move it:</p>
    <${Bars} label="Reasons"
      bars=${parts.map(([label, value]) => ({ label, value, text: write(value), look: value < 0 ? "down" : "" }))} />`;
}

export function Neighbours({ model, signature, neighbours }) {
  const nearest = neighbours.slice(0, MOST_NEIGHBOURS);
  const replies = nearest.map(({ row }) => trainingRow(model, row));
  const hasChanged = replies.some(({ problem }) => problem);
  const features = hasChanged ? [] : signature.features;
  const rows = nearest.map(({ row, id, target, distance }, at) => {
    const values = replies[at].data?.items[0];
    return [id ?? row + 1, target, ...features.map(({ name }) => (values ? values[name] : "…")), figure(distance, 3)];
  });
  const columns = [
    [model.spec.id ?? "Data row"],
    [model.targets.join(", "), !model.classes],
    ...features.map((feature) => [feature.name, isNumeric(feature)]),
    ["Distance", true],
  ];
  return html`<${Card} title="The most similar rows" lead="Of those that the model learnt from.">
    ${
      hasChanged &&
      html`<p
        class="quiet">“${model.dataset}” has changed since the fit, so their other values cannot be shown.</p>`
    }
    <${Table} label="Similar rows" look="sheet" columns=${columns} rows=${rows} />
  <//>`;
}

export function Answer({ model, signature, row, reply }) {
  const [predictions, intervals] = [[reply.predictions[0]].flat(), [reply.intervals?.[0]].flat()];
  const shares = (reply.probabilities ?? reply.scores)?.[0];
  const explanation = reply.explanations?.[0];
  const about = model.classes && (signature.positive ?? predictions[0]);
  return html`
    ${model.targets.map(
      (target, at) => html`<${Value} target=${target}
        prediction=${model.classes ? cell(predictions[at]) : predictions[at]} interval=${intervals[at]} />`,
    )}
    <p class="quiet">From version ${reply.version} <${Badge} look=${model.live ? "good" : "warning"}>
      ${model.live ? "live" : "not live"}<//></p>
    <${Warnings} warnings=${reply.warnings} />
    ${shares && html`<${Classes} shares=${shares} areChances=${Boolean(reply.probabilities)} />`}
    ${
      explanation &&
      html`<${Reasons} explanation=${explanation} explained=${reply.explained} about=${about}
        row=${row} />`
    }
    `;
}
