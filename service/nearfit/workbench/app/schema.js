// Kinds of model and their fields come from the server's OpenAPI document.

import { query } from "./queries.js";

export const openapi = () => query({ path: "openapi.json" });

function resolved(schema) {
  if (!schema.$ref) return schema;
  const { $ref, ...own } = schema;
  return { ...openapi().data.components.schemas[$ref.split("/").at(-1)], ...own };
}

/** The forms that a value may take, other than null. */
export function alternatives(schema) {
  const whole = resolved(schema);
  const parts = whole.anyOf ?? whole.oneOf;
  return parts ? parts.flatMap(alternatives) : whole.type === "null" ? [] : [whole];
}

/** For a choice among objects, `{tag, variants}`: the field that tells which, and each one's other fields. */
export function union(schema) {
  const objects = alternatives(schema).filter(({ properties }) => properties);
  const tag = Object.keys(objects[0]?.properties ?? {}).find((name) =>
    objects.every(({ properties }) => properties[name]?.const),
  );
  if (!tag) return null;
  const variants = objects.map(({ properties: { [tag]: marker, ...fields } }) => [marker.const, fields]);
  return { tag, variants: new Map(variants) };
}

/** Each kind's fields, by the name of the kind. */
export const kinds = () =>
  union(openapi().data.paths["/v1/models"].post.requestBody.content["application/json"].schema).variants;

/** The part of a fit that a comparison takes as a candidate. */
export function asCandidate(fit) {
  const { properties } = resolved({ $ref: "ComparisonRequest" });
  const fields = union(properties.candidates.items).variants.get(fit.kind);
  const isWanted = (name) => name === "kind" || (name in fields && name !== "validation");
  return Object.fromEntries(Object.entries(fit).filter(([name]) => isWanted(name)));
}

export const columnTypes = () => alternatives(resolved({ $ref: "Column" }).properties.type)[0].enum;
