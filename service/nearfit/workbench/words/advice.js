// The server words its messages for programs. The page keeps what they say of the cause, and
// replaces the way out with one that names a control.

import { fieldLabel, isField } from "./labels.js";

/** By code: what to do, and the names of the controls that may do it. The first on the page is offered. */
const ADVICE = {
  ambiguous_date: ["Say which comes first.", "date_order"],
  ambiguous_number: ["Say which is the decimal mark.", "decimal"],
  mixed_conventions: ["If that is wrong, say how numbers and dates are written.", "decimal"],
  header_guessed: ["If that is wrong, say which line is the header.", "header_row"],
  ragged_row: ["If the data starts or ends there, say so. If not, mend that line in the file.", "last_row"],
  possible_footer: ["If these are notes and not data, say where the data ends.", "last_row"],
  total_row: ["", "last_row"],
  lines_skipped: ["If you want those lines, say where the table starts and ends.", "header_row"],
  delimiter_guessed: ["If that is wrong, choose the separator.", "delimiter"],
  encoding_guessed: ["If letters look wrong, name the encoding, such as cp1250.", "encoding"],
  spelling_lost: ["If their spelling matters, make the column Text, here and in the file.", "type"],
  possible_dates: ["If so, make the column's type Date.", "type"],
  possible_identifier: ["If it only numbers the rows, untick it.", "features"],
  no_rows: ["Check that it is the right file, and where its header is.", "header_row"],
  other_sheets: ["You can choose another.", "sheet"],
  invalid_encoding: ["Name its encoding, or save it again as UTF-8.", "encoding"],
  unreadable_table: ["Check that the file is whole, or save it again as CSV or Excel."],
  wrong_format: ["Give the file the ending of its format, or say which it is.", "format"],
  digits_lost: ["If it is an identifier, make its type Text.", "type"],
  type_mismatch: ["Choose another type, or list that word as missing.", "missing_words"],
  possible_missing_marker: ["If it means “no value”, list it as missing.", "missing_words"],
  mixed_column: [
    "Mend those cells or list them as missing, in the Data step, or leave the column out.",
    "missing_words",
    "features",
  ],
  column_skipped: ["To use it, tick it in the Fit step.", "features"],
  possible_leak: ["If it would not be known when you predict, untick it and fit again.", "features"],
  no_features: ["Tick at least one column.", "features"],
  no_complete_rows: ["Untick those columns, or have empty cells filled in.", "missing"],
  rows_dropped: ["To keep them, have empty cells filled in when you fit.", "missing"],
  numeric_target: ["If they are classes, predict it as a class.", "task"],
  bad_target: ["Choose another column, another method, or another way to predict it.", "task", "target"],
  unequal_scales: ["Unless you mean that, put the columns on one scale.", "standardize"],
  separation: ["Set the ridge penalty to “auto”, or untick what gives the class away.", "ridge"],
  k_too_large: ["Ask for fewer neighbours.", "k"],
  aliased_terms: ["", "features"],
  not_converged: ["It works. To let it settle, raise the ridge penalty or use fewer hidden units.", "ridge"],
  heavy_rows: ["If a row stands for many observations, give the ridge penalty as a number.", "ridge"],
  overfitting: ["", "ridge"],
  duplicate_rows: [
    "If they record one event twice, the figures flatter: remove the copies, or hold back whole groups.",
    "validation",
  ],
  rows_skipped: ["", "missing"],
  unweighted_metrics: ["", "validation"],
  weight_assumed: [""],
  interval_undefined: ["Fit on more rows."],
  shuffled_over_time: ["If you will predict the future, test it on later rows.", "validation"],
  missing_value: ["Fill it in, or use the automatic model, which allows empty cells.", "on_bad_row"],
  bad_value: ["Mend the cell.", "on_bad_row"],
  unseen_category: ["", "on_unseen", "on_bad_row"],
  missing_column: ["The file needs every column that the model learnt from, under the same name.", "header_row"],
  duplicate_column: [""],
  bad_log_target: ["Untick the logarithm, or predict it as a number.", "log_target"],
  training_data: ["For a fair test, choose rows that it has not seen."],
  refit_needed: ["Fit the model again to get this."],
  not_promoted: ["Make it live in the Versions step."],
};

const QUOTED = /(?<![\p{L}\p{N}])('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")/gu;
const ORDERS = /\b(set|send|list (it|them|the column)|lower (k|units)|omit|exclude|upload with|accept json)\b/;
const FIELDS = /\w=|\b(in|of|with) (features|categorical|validation)\b/;
const TOOLS = /\/v1\/|\bcurl\b/;
const MASK = /\uE000(\d+)\uE001/g;

/** A message as `{cause, advice, controls}`. What it quotes is the user's, and is left as it is. */
export function reworded({ code, detail, errors }) {
  const quotes = [];
  const masked = detail.replace(QUOTED, (quote) => `\uE000${quotes.push(quote.slice(1, -1)) - 1}\uE001`);
  const [advice, ...controls] = ADVICE[code] ?? [];
  const unwanted = code in ADVICE ? [ORDERS, FIELDS, TOOLS] : [TOOLS];
  const isPlain = (sentence) => !unwanted.some((pattern) => pattern.test(sentence.toLowerCase()));
  const [first, ...others] = masked.split(/(?<=\.) (?=[A-Z\uE000])/);
  const fields = (errors ?? []).map(({ pointer }) => pointer.replace(/^\//, "").split("/")[0]);
  const cause = [first.replace(/; for an .*=.*/, "."), ...others.filter(isPlain)]
    .join(" ")
    .replace(/\b(R|r)ow (\d+)/g, (_, r, row) => `${r === "R" ? "Data" : "data"} row ${Number(row) + 1}`)
    .replace(/\bThe body\b/g, "The file")
    .replace(/\b(is|are|be) null\b/g, "$1 left empty")
    .replace(/(?<!\S)\/([a-z_]+)\S*/g, (pointer, name) => (fields.includes(name) ? `“${fieldLabel(name)}”` : pointer))
    .replace(/(?<![\w@-])[a-z]+(_[a-z]+)+(?![\w@-])/g, (name) => (isField(name) ? `“${fieldLabel(name)}”` : name))
    .replace(MASK, (_, at) => `“${quotes[at]}”`);
  const named = [...masked.matchAll(/\b(?:set|raise|lower) (\w+)/gi)].map(([, name]) => name);
  return { cause, advice, controls: [...controls, ...fields, ...(advice === undefined ? named : [])] };
}
