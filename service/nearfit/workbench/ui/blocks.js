// What steps are built of: cards, folds, tables and facts.

import { formFor } from "../app/state.js";
import { cell } from "../words/numbers.js";
import { html } from "./html.js";

export function Card({ title, lead, actions, look = "", children }) {
  return html`<section class="card ${look}" aria-label=${title}>
    <header>
      <div><h2>${title}</h2>${lead && html`<p class="quiet">${lead}</p>`}</div>
      ${actions && html`<div class="actions">${actions}</div>`}
    </header>
    ${children}
  </section>`;
}

export function Fold({ title, children, ...rest }) {
  return html`<details ...${rest}><summary>${title}</summary><div class="stack">${children}</div></details>`;
}

/** Scrolls sideways inside the page, also by keyboard. */
export const Scroll = ({ label, children }) =>
  html`<div class="scroll" tabindex="0" role="group" aria-label=${label}>${children}</div>`;

/** `columns` are `[heading, isNumeric]`. A cell is a value of the user's, or a piece of the page. */
export function Table({ label, columns, rows, look = "" }) {
  const classOf = (at) => (columns[at][1] ? "number" : "");
  const content = (value) => (value?.props ? value : cell(value));
  return html`<${Scroll} label=${label}>
    <table aria-label=${label} class=${look}>
      <thead><tr>${columns.map(
        ([heading], at) => html`<th scope="col" class=${classOf(at)}>
          ${heading}</th>`,
      )}</tr></thead>
      <tbody>
        ${rows.map(
          (row) =>
            html`<tr>${row.map(
              (value, at) => html`<td class=${classOf(at)}
                data-heading=${columns[at][0]}>${content(value)}</td>`,
            )}</tr>`,
        )}
      </tbody>
    </table>
  <//>`;
}

export const Facts = ({ pairs }) =>
  html`<dl class="facts">${pairs.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;

export const Badge = ({ look = "plain", children }) => html`<span class="badge ${look}">${children}</span>`;

export const Waiting = ({ children = "Loading…" }) => html`<p class="waiting" role="status">${children}</p>`;

/** A fold whose content is drawn, and so fetched, only while it is open. */
export function LazyFold({ title, content }) {
  const [{ isOpen }, set] = formFor(`fold ${title}`, null, {});
  return html`<${Fold} title=${title} open=${isOpen} onToggle=${({ target }) => set({ isOpen: target.open })}>
    ${isOpen && content()}<//>`;
}
