// A request is {method, path, json, file, headers, saveAs}: enough to send it or to show it as curl.

import { byId } from "./dom.js";

// Kept in memory only, so that closing the page forgets it.
let key = null;
let asking = null;
let onAdmitted;
/** Settles when the server first accepts a request, so with a good key if it wants one. */
export const admitted = new Promise((resolve) => { onAdmitted = resolve; });

const address = (path) => new URL(path, document.baseURI).href;
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function headersOf({ json, headers }) {
  return { ...(json && { "Content-Type": "application/json" }), ...headers };
}

// In a form the file keeps its name, which tells the server its format.
function bodyOf({ file, json }) {
  if (!file) return JSON.stringify(json);
  const form = new FormData();
  form.append("file", file);
  return form;
}

export function asCurl(request) {
  const { method, path, json, file, saveAs } = request;
  const words = ["curl"];
  if (method && method !== "POST") words.push("-X", method);
  words.push(quoted(address(path)));
  if (key) words.push("-H", '"Authorization: Bearer $NEARFIT_KEY"');
  for (const [name, value] of Object.entries(headersOf(request))) {
    words.push("-H", quoted(`${name}: ${value}`));
  }
  if (file) words.push("-F", quoted(`file=@"${file.name.replace(/["\\]/g, "\\$&")}"`));
  if (json) words.push("-d", quoted(JSON.stringify(json)));
  if (saveAs) words.push("-o", saveAs);
  return words.join(" ");
}

function askForKey(reason) {
  const dialog = byId("key-dialog");
  return asking ??= new Promise((resolve) => {
    byId("key-reason").textContent = key ? reason : "It is one of the server's NEARFIT_ADMIN_KEYS.";
    byId("key").value = dialog.returnValue = "";
    dialog.onclose = () => {
      asking = null;
      if (dialog.returnValue) key = byId("key").value;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
}

export async function send(request) {
  const reply = await fetch(address(request.path), {
    method: request.method,
    headers: { ...headersOf(request), ...(key && { Authorization: `Bearer ${key}` }) },
    body: bodyOf(request),
  }).catch(() => {
    throw new Error(request.file
      ? "The file was not sent. If it has changed, choose it again; or check that the server runs."
      : "The server did not answer. Check that it runs, and try again.");
  });
  if (reply.ok) {
    onAdmitted();
    return request.saveAs ? reply.blob() : reply.text().then((text) => text && JSON.parse(text));
  }
  const problem = await reply.json().catch(() => ({ detail: `The server answered ${reply.status}.` }));
  const wantsKey = reply.status === 401 || problem.code === "admin_key_required";
  if (wantsKey && await askForKey(problem.detail)) return send(request);
  throw new Error(problem.detail);
}

export async function listAll(path) {
  const items = [];
  for (;;) {
    const page = await send({ path: `${path}?offset=${items.length}` });
    items.push(...page.items);
    if (!page.items.length || items.length >= page.total) return items;
  }
}
