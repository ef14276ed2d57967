// How good a model is, against a guess that knows nothing.

import { Fold, Table } from "../../ui/blocks.js";
import { Bars } from "../../ui/charts.js";
import { html } from "../../ui/html.js";
import { leading, METRICS } from "../../words/metrics.js";
import { listed, percent } from "../../words/numbers.js";

// Where one class is rare, the commonest class is seldom wrong, and the ranking says more.
const RARE_SHARE = 0.1;
// Less than these is reported, but not praised.
const CLEAR_AUC = 0.7;
const CLEAR_GAIN = 0.1;

function verdict({ model, metrics, baseline, warnings }) {
  const { metric, guess, write } = leading(model.task);
  const [error, guessed] = [metrics[metric], baseline?.[metric]];
  const plain = model.classes
    ? `It gets ${percent(1 - error)} of rows right.`
    : `Its predictions of ${listed(model.targets)} are typically off by ${write(error)}.`;
  if (!guessed) return { plain, title: write(error), note: leading(model.task).label.toLowerCase() };
  const gain = 1 - error / guessed;
  const isNoise = warnings.some(({ code }) => code === "no_better_than_baseline");
  if (!isNoise && metrics.auc > 0.5 && guessed < RARE_SHARE) {
    return {
      plain: `${plain} One class is rare, so the ranking tells more.`,
      title: percent(metrics.auc),
      note: "of the time, it ranks a rare case above a common one",
      isGood: metrics.auc >= CLEAR_AUC,
    };
  }
  if (isNoise || gain <= 0) return { plain, title: "No better", note: `than ${guess}` };
  const share = gain > 0.99 || gain < 0.01 ? percent(gain) : `${Math.round(100 * gain)}%`;
  return {
    plain,
    title: `${share} ${model.classes ? "fewer mistakes" : "less error"}`,
    note: `than ${guess}`,
    isGood: gain >= CLEAR_GAIN,
  };
}

export function Quality({ model, metrics, baseline, warnings }) {
  const { metric, label, write } = leading(model.task);
  const { plain, title, note, isGood } = verdict({ model, metrics, baseline, warnings });
  const bar = (name, figures, look) => ({ label: name, value: figures[metric], text: write(figures[metric]), look });
  const rows = Object.entries(METRICS)
    .filter(([name]) => metrics[name] != null)
    .map(([name, [text, meaning, show]]) => [
      html`<div>${text}<small>${meaning}</small></div>`,
      show(metrics[name]),
      show(baseline?.[name]),
    ]);
  return html`
    <div class="verdict">
      <p><strong class=${isGood ? "good" : ""}>${title}</strong> ${note}</p>
      <div class="stack tight">
        <h3>${label}</h3>
        <${Bars} label=${label}
          bars=${[bar("This model", metrics), ...(baseline ? [bar("A plain guess", baseline, "muted")] : [])]} />
        <p class="quiet">${plain}</p>
      </div>
    </div>
    <${Fold} title="All measures">
      <${Table} label="Measures" columns=${[["Measure"], ["This model", true], ["A plain guess", true]]} rows=${rows} />
    <//>`;
}
