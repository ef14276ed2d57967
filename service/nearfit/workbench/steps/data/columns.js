// A dataset's columns, and its first rows.

import { columnTypes } from "../../app/schema.js";
import { rowsOf } from "../../app/stored.js";
import { Table } from "../../ui/blocks.js";
import { BareSelect } from "../../ui/fields.js";
import { html } from "../../ui/html.js";
import { loaded } from "../../ui/notices.js";
import { choiceLabel } from "../../words/labels.js";
import { cell, count } from "../../words/numbers.js";

export const isNumeric = ({ type }) => type === "number" || type === "integer";

function extent({ commonest, n_distinct, minimum, maximum, earliest, latest }) {
  if (commonest?.length) {
    const examples = commonest
      .slice(0, 3)
      .map(({ value }) => value)
      .join(", ");
    return n_distinct > 3 ? `${examples}… (${count(n_distinct, "value")})` : examples;
  }
  return (minimum ?? earliest) == null ? null : `${cell(minimum ?? earliest)} to ${cell(maximum ?? latest)}`;
}

/** `setType` is given only while the page holds the file. */
export function Columns({ dataset, setType }) {
  const options = columnTypes().map((type) => [type, choiceLabel(type)]);
  const typeOf = ({ name, type }) =>
    setType
      ? html`<${BareSelect} aria-label="Type of ${name}" options=${options} value=${type}
        onChange=${(value) => setType(name, value)} />`
      : choiceLabel(type);
  return html`<div data-control=${setType ? "type" : undefined} data-label="Type"><${Table}
    label="Columns" look="stacked"
    columns=${[["Column"], ["Type"], ["Empty", true], ["Values"]]}
    rows=${dataset.columns.map((column) => [column.name, typeOf(column), column.n_missing, extent(column)])}
  /></div>`;
}

export const FirstRows = ({ dataset }) =>
  loaded(
    rowsOf(dataset, 5),
    ({ items }) => html`<${Table}
    label="First rows" look="sheet"
    columns=${dataset.columns.map((column) => [column.name, isNumeric(column)])}
    rows=${items.map((row) => dataset.columns.map(({ name }) => row[name]))}
  />`,
  );
