// The Fit form's values for one dataset: {target, kind, name, ticks, order, fields, live}.
// `ticks` maps a column to the user's own choice of it. The server decides the others.

import { query } from "../../app/queries.js";
import { kinds } from "../../app/schema.js";
import { state, update } from "../../app/state.js";
import { contentsOf, models } from "../../app/stored.js";
import { asName } from "../../app/uploads.js";

export const AUTOMATIC = "auto";
/** Fields of a fit that have controls of their own, and are not among the settings. */
const OWN_CONTROLS = ["name", "dataset", "target", "features", "exclude", "live"];

export const settingsOf = (kind) =>
  Object.entries(kinds().get(kind) ?? {}).filter(([name]) => !OWN_CONTROLS.includes(name));

const isSame = (a, b) => JSON.stringify(a ?? null) === JSON.stringify(b ?? null);

/** The settings of a stored model that are not the defaults. */
export const chosenSettings = ({ kind, spec }) =>
  Object.fromEntries(
    settingsOf(kind)
      .filter(([name, schema]) => spec[name] != null && !isSame(spec[name], schema.default))
      .map(([name]) => [name, spec[name]]),
  );

export function draftFrom(model, dataset) {
  const ticks = new Map(dataset.columns.map(({ name }) => [name, model.features.includes(name)]));
  const { name, kind, targets, features: order } = model;
  const target = Array.isArray(model.spec.target) ? targets : targets[0];
  return { name, kind, target, ticks, order, fields: chosenSettings(model), origin: model };
}

export const blankDraft = () => ({
  kind: kinds().has(AUTOMATIC) ? AUTOMATIC : kinds().keys().next().value,
  ticks: new Map(),
  order: [],
  fields: {},
});

const isIn = (dataset) => (name) => dataset.columns.some((column) => column.name === name);
export const canRefit = (model, dataset) => [...model.targets, ...model.features].every(isIn(dataset));

/** Until it is touched, the form starts from the model that this dataset already has. */
export function draftOf(dataset) {
  const has = isIn(dataset);
  const fitted = models().data.filter((model) => model.dataset === dataset.name && canRefit(model, dataset));
  const model = fitted.find(({ name }) => name === state.route.model) ?? fitted[0];
  const draft = state.drafts.get(dataset.name) ?? (model ? draftFrom(model, dataset) : blankDraft());
  // Reading the file in another way may have renamed its columns.
  const { categorical, id, weights } = draft.fields;
  const fields = {
    ...draft.fields,
    categorical: categorical?.filter(has),
    id: has(id) ? id : undefined,
    weights: has(weights) ? weights : undefined,
  };
  return { ...draft, fields, target: [draft.target].flat().every(has) ? draft.target : undefined };
}

export function setDraft(dataset, draft) {
  state.drafts.set(dataset.name, draft);
  update({ problems: {} });
}

/** The same file keeps its form, under any name. Another file does not inherit one. */
export function moveDraft(from, to) {
  const draft = state.drafts.get(from);
  for (const name of [from, to]) state.drafts.delete(name);
  if (draft) state.drafts.set(to, draft);
}

/** Another target is another model, so it takes neither the name nor the task of this one. */
export function withTarget(draft, target) {
  if (draft.origin) return { ...blankDraft(), target };
  return { ...draft, target, fields: { ...draft.fields, task: undefined, positive: undefined } };
}

/** Keeps the settings that mean the same for both kinds. */
export function withKind(draft, kind) {
  const [before, after] = [kinds().get(draft.kind), kinds().get(kind)];
  const kept = Object.entries(draft.fields).filter(([name]) => isSame(before[name], after[name]));
  return { ...draft, kind, fields: Object.fromEntries(kept) };
}

export const nameOf = (dataset, { name, target }) =>
  name ?? (target ? `${dataset.name.slice(0, 24)}-${asName([target].flat()[0], "target")}`.slice(0, 64) : "");

/** A query for what the server makes of the columns that the user has not unticked. */
export function rolesOf(dataset, { target, kind, ticks, fields }) {
  const { task, categorical, id, weights, validation } = fields;
  const exclude = dataset.columns
    .map(({ name }) => name)
    .filter((name) => ticks.get(name) === false && ![target].flat().includes(name));
  const json = {
    target,
    kind,
    task,
    categorical,
    id,
    weights,
    exclude,
    validation: validation?.column ? { method: validation.method, column: validation.column } : undefined,
  };
  return query({ method: "POST", path: `v1/datasets/${dataset.name}/roles`, json, of: contentsOf(dataset) }, "roles");
}

export function featuresOf(dataset, { target, ticks, order }, roles) {
  const names = dataset.columns.map(({ name }) => name).filter((name) => ![target].flat().includes(name));
  const doubted = roles?.warnings.filter(({ code }) => code === "possible_identifier").map(({ column }) => column);
  const trusted = roles?.features.filter((name) => !doubted.includes(name));
  const byDefault = new Set(roles ? (trusted.length ? trusted : roles.features) : names);
  const used = names.filter((name) => ticks.get(name) ?? byDefault.has(name));
  // Callers may send a row as a list, so a new version keeps the order of the old one.
  return [...new Set([...order.filter((name) => used.includes(name)), ...used])];
}
