// Storing a file as a dataset. The server is always told what may be overwritten, so a stale list
// cannot lose data. An upload is {file, name, options, stored, request}, kept in `state.files`.

import { count } from "../words/numbers.js";
import { send } from "./api.js";
import { refresh } from "./queries.js";
import { ask, attempt, state, updateIn } from "./state.js";

/** The API's names are ASCII. Where letters are lost, a digest of them keeps names apart. */
export function asName(text, fallback) {
  const bare = text.normalize("NFKD").replace(/\p{M}/gu, "");
  const kept = bare
    .replace(/[^A-Za-z0-9_]+/g, "-")
    .replace(/^[-_]+|-+$/g, "")
    .slice(0, 50);
  if (kept && !/(?![A-Za-z0-9])[\p{L}\p{N}]/u.test(bare)) return kept;
  const digest = [...text].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 1679609, 0);
  return `${kept || fallback}-${digest.toString(36)}`;
}

const pathOf = (name) => `v1/datasets/${encodeURIComponent(name)}`;

/** The stored dataset with its ETag, or null. */
export async function lookUp(name) {
  try {
    return await send({ path: pathOf(name), withTag: true });
  } catch (problem) {
    if (problem.status === 404) return null;
    throw problem;
  }
}

export async function freeName(name) {
  const taken = new Set((await send({ path: "v1/datasets", everyPage: true })).map((dataset) => dataset.name));
  let number = 2;
  while (taken.has(`${name.slice(0, 58)}-${number}`)) number += 1;
  return `${name.slice(0, 58)}-${number}`;
}

/** Where to store instead, as `{name, etag}`, or null to store nothing. */
async function settleClash(name, wasOurs) {
  const theirs = await lookUp(name);
  if (!theirs) return { name };
  const other = await freeName(name);
  const size = `${count(theirs.n_rows, "row")} and ${count(theirs.columns.length, "column")}`;
  return ask({
    title: wasOurs ? `“${name}” was changed elsewhere` : `There is already a dataset called “${name}”`,
    text: `It has ${size}. Replacing it cannot be undone, though models fitted on it keep working.`,
    choices: [
      { label: `Keep both: save as “${other}”`, value: { name: other } },
      { label: "Replace it", value: { name, etag: theirs.etag }, isDanger: true },
    ],
  });
}

async function store({ file, name, options, stored }) {
  let place = { name, etag: stored?.name === name ? stored.etag : undefined };
  while (place) {
    const headers = place.etag ? { "If-Match": place.etag } : { "If-None-Match": "*" };
    const request = { method: "PUT", path: pathOf(place.name), query: options, file };
    try {
      const { etag } = await send({ ...request, headers, withTag: true });
      const isNew = !place.etag || (place.etag === stored?.etag && stored.isNew);
      return { name: place.name, etag, isNew, request };
    } catch (problem) {
      if (problem.status !== 412) throw problem;
      place = await settleClash(place.name, Boolean(place.etag));
    }
  }
  return null;
}

/** After a renaming, the copy under the old name goes, if it is still just what this page put there. */
async function removeCopy({ name, etag, isNew }) {
  const models = await send({ path: "v1/models", everyPage: true });
  if (!isNew || models.some((model) => model.dataset === name)) return;
  await send({ method: "DELETE", path: pathOf(name), headers: { "If-Match": etag } }).catch((problem) => {
    if (![404, 412].includes(problem.status)) throw problem;
  });
}

/** Uploads for one purpose. `onStored(name, earlierName)` has no earlier name for a new file. */
export function uploader(purpose, onStored) {
  const edit = (changes) => updateIn("files", purpose, { ...state.files[purpose], ...changes });
  const read = (changes) =>
    attempt(purpose, async () => {
      edit(changes);
      const before = state.files[purpose].stored;
      const stored = await store(state.files[purpose]);
      if (!stored) return before ? edit({ name: before.name }) : updateIn("files", purpose, undefined);
      edit({ name: stored.name, stored });
      if (before && before.name !== stored.name) await removeCopy(before);
      await refresh();
      onStored(stored.name, before?.name);
    });
  // Each file starts with no options: those of the last one would silently change its values.
  const take = (file) =>
    read({ file, name: asName(file.name.replace(/(\.\w+)?(\.gz)?$/, ""), "table"), options: {}, stored: null });
  return { purpose, take, edit, read };
}
