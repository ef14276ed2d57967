// The options with which one file is read.

import { send } from "../../app/api.js";
import { attempt } from "../../app/state.js";
import { Fold } from "../../ui/blocks.js";
import { asOptions, Button, Form, Input, NAME_RULE, Select } from "../../ui/fields.js";
import { html } from "../../ui/html.js";
import { fieldLabel } from "../../words/labels.js";

const DECIMAL_MARKS = [
  [".", "Point, as in 1.25"],
  [",", "Comma, as in 1,25"],
];
const DATE_ORDERS = [
  ["dmy", "Day first"],
  ["mdy", "Month first"],
];
const DELIMITERS = [
  [",", "Comma"],
  [";", "Semicolon"],
  ["\t", "Tab"],
  ["|", "Bar"],
  [" ", "Spaces"],
];
const FORMATS = asOptions(["csv", "xlsx", "json", "jsonl", "parquet", "arrow"]);
const LINE_FIXES = { header_row: "Start the table at line", last_row: "End the data at line" };
const ANSWERS = { ambiguous_date: ["date_order", DATE_ORDERS], ambiguous_number: ["decimal", DECIMAL_MARKS] };

/** For `fixes`: the readings that the server proposes, each of which `reread`s with more options. */
export function readingFixes({ code, detail }, reread) {
  const lines = [...detail.matchAll(/ set (header_row|last_row)=(\d+)\.(?= |$)/g)];
  if (lines.length) {
    return lines.map(([, option, line]) => [`${LINE_FIXES[option]} ${line}`, () => reread({ [option]: line })]);
  }
  const [option, choices = []] = ANSWERS[code] ?? [];
  return choices.map(([value, label]) => [label, () => reread({ [option]: value })]);
}

/** For `fixes`, on a file that is being stored. */
export const uploadFixes = (upload, uploads) => (notice) => {
  if (!upload) return [];
  const reread = (options) => uploads.read({ options: { ...upload.options, ...options } });
  if (!["mixed_column", "possible_missing_marker"].includes(notice.code) || !upload.stored || !notice.rows) {
    return readingFixes(notice, reread);
  }
  const markMissing = async () => {
    const missing = new Set(upload.options.missing);
    await attempt(uploads.purpose, async () => {
      for (const offset of notice.rows.slice(0, 10)) {
        const { items } = await send({ path: `v1/datasets/${upload.stored.name}/rows`, query: { offset, limit: 1 } });
        missing.add(items[0][notice.column]);
      }
    });
    await reread({ missing: [...missing] });
  };
  return [["Treat as missing", markMissing]];
};

/** `found` is what the server detected. Without a `name`, the file is not being stored. */
export function ReadingOptions({ name, options, found = {}, isBusy, onEdit, onRead, children }) {
  const bind = (option) => ({
    name: option,
    value: options[option],
    onChange: (value) => onEdit({ options: { ...options, [option]: value === "" ? undefined : value } }),
  });
  const choice = (option, choices) => {
    const detected = !options[option] && choices.find(([value]) => value === found[option]);
    const automatic = [undefined, detected ? `Detected: ${detected[1]}` : "Detect"];
    return html`<${Select} ...${bind(option)} options=${[automatic, ...choices]} />`;
  };
  const text = (option, rest) => html`<${Input} ...${bind(option)} placeholder=${found[option] ?? ""} ...${rest} />`;
  const setMissing = ({ target }) =>
    onEdit({ options: { ...options, missing: target.value ? target.value.split("\n") : undefined } });
  return html`<${Fold} title=${name === undefined ? "How the file is read" : "Name, and how the file is read"}>
    <${Form} class="stack" onSubmit=${onRead}>
      <div class="fields">
        ${
          name !== undefined &&
          html`<${Input} name="dataset_name" hint="Letters A to Z, digits and dashes." ...${NAME_RULE} value=${name}
            onChange=${(value) => onEdit({ name: value })} />`
        }
        ${text("header_row", { pattern: "none|[1-9][0-9]*" })}
        ${text("last_row", { pattern: "[1-9][0-9]*", inputmode: "numeric" })}
        ${choice("decimal", DECIMAL_MARKS)}
        ${choice("date_order", DATE_ORDERS)}
        ${choice("delimiter", DELIMITERS)}
        ${text("sheet")}
        ${text("encoding")}
        ${choice("format", FORMATS)}
        <div class="field" data-control="missing_words" data-label=${fieldLabel("missing_words")}>
          <label>
            <span>${fieldLabel("missing_words")}</span>
            <textarea rows="2" value=${options.missing?.join("\n") ?? ""} onInput=${setMissing} />
          </label>
          <small>One on each line, such as NA or -999.</small>
        </div>
      </div>
      ${children}
      <div class="actions"><${Button} type="submit" isBusy=${isBusy}>Read the file again<//></div>
    <//>
  <//>`;
}
