// A request is {method, path, json, file, headers, saveAs}: enough to send it or to show it as curl.

import { byId } from "./dom.js";

// Kept in memory only, so that closing the page forgets it.
let key = null;
let asking = null;

const address = (path) => new URL(path, document.baseURI).href;
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function headersOf({ json, headers }) {
  return { ...(json && { "Content-Type": "application/json" }), ...headers };
}

export function asCurl(request) {
  const { method, path, json, file, saveAs } = request;
  const words = ["curl"];
  if (file) words.push("-gT", quoted(`./${file.name}`));
  else if (method && method !== "POST") words.push("-X", method);
  words.push(quoted(address(path)));
  if (key) words.push("-H", '"Authorization: Bearer $NEARFIT_KEY"');
  for (const [name, value] of Object.entries(headersOf(request))) {
    words.push("-H", quoted(`${name}: ${value}`));
  }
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
    body: request.file ?? JSON.stringify(request.json),
  }).catch(() => {
    throw new Error(request.file
      ? "The file was not sent. If it has changed, choose it again; or check that the server runs."
      : "The server did not answer. Check that it runs, and try again.");
  });
  if (reply.ok) return request.saveAs ? reply.blob() : reply.json();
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
