// From the Fit form to a running job, and on to its model.

import { send } from "../../app/api.js";
import { dismiss, follow } from "../../app/jobs.js";
import { promote } from "../../app/promotion.js";
import { refresh, settled } from "../../app/queries.js";
import { go } from "../../app/route.js";
import { alternatives, union } from "../../app/schema.js";
import { attempt, state, updateIn } from "../../app/state.js";
import { models } from "../../app/stored.js";
import { AUTOMATIC, featuresOf, nameOf, rolesOf, settingsOf } from "./draft.js";

const MOST_ROWS_IN_FOLDS = 50_000;

/** What was typed, as the JSON that the schema wants. */
function typed(schema, value) {
  if (value == null || value === "") return undefined;
  const [forms, choice] = [alternatives(schema), union(schema)];
  if (choice) {
    const fields = Object.entries(choice.variants.get(value[choice.tag]));
    return { [choice.tag]: value[choice.tag], ...typedFields(fields, value) };
  }
  if (forms[0].additionalProperties) {
    return typedFields(
      Object.keys(value).map((name) => [name, forms[0].additionalProperties]),
      value,
    );
  }
  if (typeof value !== "string" || forms.some((form) => form.type === "string" && !form.enum && !form.const))
    return value;
  if (forms[0].type === "array") return value.trim().split(/\s+/).map(Number);
  return Number.isNaN(Number(value)) ? value : Number(value);
}

const typedFields = (fields, values) =>
  Object.fromEntries(fields.map(([name, schema]) => [name, typed(schema, values[name])]));

/** The automatic model tests itself. Any other is tested too, so that every version has an error. */
export function usualValidation(dataset, kind) {
  if (kind === AUTOMATIC || dataset.n_rows < 10) return undefined;
  return dataset.n_rows > MOST_ROWS_IN_FOLDS ? { method: "holdout" } : { method: "folds", folds: 5 };
}

export const storedNamed = (name) => models().data.find((model) => model.name === name);

export function fitRequest(dataset, draft, roles) {
  const [name, features] = [nameOf(dataset, draft), featuresOf(dataset, draft, roles)];
  const { basis, interactions, categorical, validation = usualValidation(dataset, draft.kind) } = draft.fields;
  const isUsed = (column) => features.includes(column);
  const fields = {
    ...draft.fields,
    validation,
    categorical: categorical?.filter((column) => isUsed(column) || column === draft.target),
    basis: basis && Object.fromEntries(Object.entries(basis).filter(([column]) => isUsed(column))),
    interactions: interactions?.filter((columns) => columns.every(isUsed)),
  };
  // Only the page puts a version in place of a live one, after `promote` has compared them.
  const live = draft.live === false || storedNamed(name) ? false : undefined;
  const json = { name, dataset: dataset.name, target: draft.target, kind: draft.kind, features, live };
  return { method: "POST", path: "v1/models", json: { ...json, ...typedFields(settingsOf(draft.kind), fields) } };
}

export function openResult(job) {
  const { name, version, live, dataset } = job.result;
  dismiss(job);
  go({ step: "model", model: name, version: live ? undefined : version, dataset });
}

export const startFit = (dataset, draft) =>
  attempt("fit", async () => {
    await refresh();
    const roles = await settled(() => rolesOf(dataset, draft));
    const request = fitRequest(dataset, draft, roles.data);
    const [replaced, route] = [storedNamed(request.json.name), JSON.stringify(state.route)];
    const job = await send({ ...request, headers: { Prefer: "respond-async" } });
    state.drafts.set(dataset.name, draft);
    follow(job, (ended) => {
      const isStillHere = JSON.stringify(state.route) === route;
      if (isStillHere && ended.state === "done") openResult(ended);
      if (isStillHere && ended.state === "failed") {
        dismiss(ended);
        updateIn("problems", "fit", ended.error);
      }
      // A version that was made live by hand meanwhile is not overruled.
      const isUnchanged = replaced && storedNamed(replaced.name)?.version === replaced.version;
      if (ended.result && draft.live && isUnchanged) promote(replaced.name, ended.result.version);
    });
  });
