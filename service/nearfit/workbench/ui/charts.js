// Charts. Their text is HTML, so it stays readable at any width, and only lines are drawn in SVG.

import { figure, figuresLike } from "../words/numbers.js";
import { html } from "./html.js";

const percentage = (share) => `${100 * share}%`;

/** `bars` are `{label, value, text, look}`. They grow from zero, to the left if negative. */
export function Bars({ label, bars, most = 0 }) {
  const values = bars.map(({ value }) => value ?? 0);
  const low = Math.min(0, ...values);
  const span = Math.max(most, ...values) - low || 1;
  const place = (value) => ({
    left: percentage((Math.min(0, value) - low) / span),
    width: percentage(Math.abs(value) / span),
  });
  return html`<ul class="bars" aria-label=${label}>
    ${bars.map(
      (bar, at) => html`<li>
      <span class="name">${bar.label}</span>
      <span class="track"><span class="bar ${bar.look ?? ""}" style=${place(values[at])} /></span>
      <span class="value">${bar.text}</span>
    </li>`,
    )}
  </ul>`;
}

/** Round values that cover `low` to `high`. */
function roundTicks(low, high, most) {
  const rough = (high - low || Math.abs(high) || 1) / most;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((times) => times * unit >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(2, Math.ceil(high / step) - first + 1) }, (_, at) => (first + at) * step);
}

/** An axis over `values`. If it `isTight` it ends where they do, and not at round values. */
export function axis(values, { write, isTight, isWhole } = {}) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  let ticks = roundTicks(low, high, isTight && high - low < 1e4 ? 6 : 4);
  if (isTight && high > low) ticks = ticks.filter((tick) => tick >= low && tick <= high);
  else [low, high] = [ticks[0], ticks.at(-1)];
  if (isWhole) ticks = ticks.filter(Number.isInteger);
  if (ticks.length < 2) ticks = [low, high];
  const areApart = new Set(ticks.map((tick) => figure(tick))).size === ticks.length;
  return {
    ticks,
    write: write ?? (areApart ? (tick) => figure(tick) : figuresLike(ticks)),
    at: (value) => (value - low) / (high - low),
  };
}

export function dateAxis(times) {
  const [low, high] = [Math.min(...times), Math.max(...times)];
  const days = (high - low) / 864e5;
  const parts =
    days > 180
      ? { month: "short", year: "numeric" }
      : { day: "numeric", month: "short", hour: days < 3 ? "numeric" : undefined };
  const write = (time) => new Date(time).toLocaleString("en-GB", { ...parts, timeZone: "UTC" });
  return {
    ticks: [0.12, 0.5, 0.88].map((share) => low + share * (high - low)),
    write,
    at: (time) => (time - low) / (high - low || 1),
  };
}

function Frame({ label, across, up, children }) {
  const widest = up.ticks.map(up.write).reduce((a, b) => (b.length > a.length ? b : a));
  return html`<div class="chart" role="img" aria-label=${label}>
    <div class="up">
      <span class="spacer">${widest}</span>
      ${up.ticks.map((tick) => html`<span style=${{ bottom: percentage(up.at(tick)) }}>${up.write(tick)}</span>`)}
    </div>
    <svg viewBox="0 0 1 1" preserveAspectRatio="none">
      ${up.ticks.map((tick) => html`<path class="rule" d="M0 ${1 - up.at(tick)}H1" />`)}
      ${children}
    </svg>
    <div class="across">
      ${across.ticks.map(
        (tick) => html`<span style=${{ left: percentage(across.at(tick)) }}>
          ${across.write(tick)}</span>`,
      )}
    </div>
  </div>`;
}

/** `points` are `[x, y]`. */
export function Line({ points, ...frame }) {
  const path = points.map(([x, y]) => `${frame.across.at(x)} ${1 - frame.up.at(y)}`).join("L");
  return html`<${Frame} ...${frame}><path class="line" d="M${path}" /><//>`;
}

/** `dots` are `{label, value, text}`: one row for each, along a shared axis. */
export function Dots({ label, dots, along }) {
  return html`<ul class="bars dots" aria-label=${label}>
    ${dots.map(
      (dot) => html`<li>
      <span class="name">${dot.label}</span>
      <span class="track"><span class="dot" style=${{ left: percentage(along.at(dot.value)) }} /></span>
      <span class="value">${dot.text}</span>
    </li>`,
    )}
  </ul>`;
}
