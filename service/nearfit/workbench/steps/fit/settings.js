// A control for each field of a fit, made from its schema. Fields that name columns have their own.

import { alternatives, union } from "../../app/schema.js";
import { asOptions, BareSelect, Button, Group, Input, Select, Tick, Ticks } from "../../ui/fields.js";
import { html } from "../../ui/html.js";
import { choiceLabel, fieldHint, fieldLabel } from "../../words/labels.js";
import { isNumeric } from "../data/columns.js";
import { settingsOf } from "./draft.js";
import { usualValidation } from "./request.js";

const NUMBER = "-?[0-9]*\\.?[0-9]+([eE]-?[0-9]+)?";
const PATTERNS = { number: NUMBER, integer: "[0-9]+", array: `\\s*${NUMBER}(\\s+${NUMBER})*\\s*` };
const namesOf = (columns) => columns.map(({ name }) => name);

function Plain({ schema, value, ...field }) {
  const forms = alternatives(schema);
  const words = forms.flatMap((form) => form.enum ?? form.const ?? []);
  const common = { hint: fieldHint(field.name, schema), ...field };
  if (forms[0].type === "boolean") return html`<${Tick} ...${common} value=${value ?? schema.default} />`;
  if (forms.every((form) => form.enum ?? form.const)) {
    const options = [
      ...(schema.default ? [] : [[undefined, "Decide for me"]]),
      ...words.map((word) => [word, choiceLabel(word)]),
    ];
    return html`<${Select} ...${common} options=${options} value=${value ?? schema.default} />`;
  }
  const numbers = forms.flatMap(({ type }) => PATTERNS[type] ?? []);
  const title = ["A number, with a point for decimals", ...words.map((word) => `“${word}”`)].join(", or ");
  const hint = words.length
    ? `${common.hint ?? ""} A number, or ${words.map((word) => `“${word}”`).join(" or ")}.`
    : common.hint;
  return html`<${Input} ...${common} hint=${hint} value=${[value].flat().join(" ")} placeholder=${schema.default ?? ""}
    ...${numbers.length > 0 && { pattern: [...numbers, ...words].join("|"), title }} />`;
}

/** One of several objects, with the fields of the one chosen. `others` are choices that have no fields. */
function Variant({ schema, value, onChange, others, dataset, ...field }) {
  const { tag, variants } = union(schema);
  const options = [...others, ...[...variants.keys()].map((name) => [name, choiceLabel(name)])];
  const choose = (name) => onChange(variants.has(name) ? { [tag]: name } : name);
  return html`
    <${Select} ...${field} options=${options} value=${value?.[tag] ?? value} onChange=${choose} />
    ${Object.entries(variants.get(value?.[tag]) ?? {})
      .toSorted(([a], [b]) => (a === "weights") - (b === "weights"))
      .map(([name, part]) => {
        const own = {
          name,
          schema: part,
          value: value[name],
          onChange: (typed) => onChange({ ...value, [name]: typed }),
        };
        if (name === "weights")
          return html`<${CONTROLS.weights} key=${name} ...${own} name="test_weights" dataset=${dataset} />`;
        if (name !== "column") return html`<${Plain} key=${name} ...${own} />`;
        return html`<${Select} key=${name} name=${name} label="By column" required
          options=${asOptions(namesOf(dataset.columns))} value=${own.value} onChange=${own.onChange} />`;
      })}`;
}

function Curves({ name, schema, value = {}, onChange, features }) {
  const each = alternatives(schema)[0].additionalProperties;
  const chosen = new Map(Object.entries(value));
  const curve = ({ name: column }) => html`<div class="stack tight" key=${column} role="group" aria-label=${column}>
    <${Variant} name="curve" label=${column} schema=${each} others=${[[undefined, "Straight line"]]}
      value=${chosen.get(column)} onChange=${(basis) => onChange({ ...value, [column]: basis })} />
  </div>`;
  return html`<${Group} name=${name}><div class="fields narrow">${features.filter(isNumeric).map(curve)}</div><//>`;
}

function Interactions({ name, value = [], onChange, features }) {
  const options = asOptions(namesOf(features));
  const change = (at, columns) => onChange(value.with(at, columns));
  return html`<${Group} name=${name}>
    ${value.map(
      (columns, at) => html`<div class="actions">
      ${columns.map(
        (column, place) => html`
        ${place > 0 && "×"}
        <${BareSelect} aria-label="Interaction ${at + 1}, column ${place + 1}" required options=${options}
          value=${column}
          onChange=${(other) => change(at, columns.with(place, other))} />`,
      )}
      <${Button} look="small" onClick=${() => change(at, [...columns, undefined])}>Add a column<//>
      <${Button} look="small" onClick=${() => onChange(value.toSpliced(at, 1))}>Remove<//>
    </div>`,
    )}
    <div><${Button} look="small"
      onClick=${() => onChange([...value, [undefined, undefined]])}>Add an interaction<//></div>
  <//>`;
}

function classesOf({ type, commonest, minimum, maximum }) {
  if (type === "boolean") return [false, true];
  return commonest?.length ? commonest.map(({ value }) => value) : [minimum, maximum];
}

const OneColumn = ({ name, value, onChange }, columns) =>
  html`<${Select} ...${{ name, value, onChange }} options=${[[undefined, "None"], ...asOptions(namesOf(columns))]} />`;

const CONTROLS = {
  basis: Curves,
  interactions: Interactions,
  id: (field) => OneColumn(field, field.dataset.columns),
  weights: (field) => OneColumn(field, field.dataset.columns.filter(isNumeric)),
  categorical: ({ name, value, onChange, features }) =>
    html`<${Ticks} ...${{ name, value, onChange }}
      choices=${namesOf(features.filter(({ name, type }) => isNumeric({ type }) || value?.includes(name)))} />`,
  positive: ({ name, value, onChange, dataset, draft, task }) => {
    const classes = classesOf(dataset.columns.find((column) => column.name === draft.target) ?? {});
    return (
      task === "classification" &&
      classes.length === 2 &&
      html`<${Select} ...${{ name, value, onChange }}
        options=${[[undefined, "Decide for me"], ...asOptions(classes)]} />`
    );
  },
  validation: ({ name, schema, value, onChange, dataset, draft }) => {
    const others = [
      [undefined, "The usual way"],
      ...(usualValidation(dataset, draft.kind) ? [["", "Do not test it"]] : []),
    ];
    return html`<div class="fields wide" role="group" aria-label=${fieldLabel(name)}>
      <${Variant} ...${{ name, schema, value, onChange, dataset, others }} /></div>`;
  },
};
// The rest come between these, in the schema's order and with boxes to tick last.
const PLACES = { validation: -2, task: -1, keep_versions: 1, categorical: 3, basis: 3, interactions: 3 };

export function Settings({ draft, onChange, ...about }) {
  const rank = ([name, schema]) => PLACES[name] ?? (schema.type === "boolean" ? 2 : 0);
  return html`<div class="fields">
    ${settingsOf(draft.kind)
      .toSorted((a, b) => rank(a) - rank(b))
      .map(([name, schema]) => {
        const field = {
          name,
          schema,
          value: draft.fields[name],
          onChange: (value) => onChange({ ...draft.fields, [name]: value }),
        };
        return CONTROLS[name]
          ? html`<${CONTROLS[name]} key=${name} ...${field} ...${about} draft=${draft} />`
          : html`<${Plain} key=${name} ...${field} />`;
      })}
  </div>`;
}
