// The commands that do what a step did.

import { addressOf, headersOf } from "../app/api.js";
import { formFor, state } from "../app/state.js";
import { Fold } from "./blocks.js";
import { Button } from "./fields.js";
import { html } from "./html.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function asCurl(request) {
  const { method, json, file, saveAs } = request;
  const words = ["curl"];
  if (method && method !== "POST") words.push("-X", method);
  words.push(quoted(addressOf(request)));
  if (state.key) words.push("-H", '"Authorization: Bearer $NEARFIT_KEY"');
  for (const [name, value] of Object.entries(headersOf(request))) words.push("-H", quoted(`${name}: ${value}`));
  if (file) words.push("-F", quoted(`file=@"${file.name.replace(/["\\]/g, "\\$&")}"`));
  if (json) words.push("-d", quoted(JSON.stringify(json)));
  if (saveAs) words.push("-o", quoted(saveAs));
  return words.join(" ");
}

function Command({ text }) {
  const [{ isCopied }, set] = formFor("clipboard", text, {});
  const copy = async ({ currentTarget }) => {
    // Over plain HTTP a browser lends its clipboard only to localhost. Selected text can still be copied.
    getSelection().selectAllChildren(currentTarget.previousSibling);
    await navigator.clipboard?.writeText(text).then(
      () => set({ isCopied: true }),
      () => {},
    );
  };
  return html`<div class="command">
    <pre>${text}</pre>
    <${Button} look="small" onClick=${copy}>${isCopied ? "Copied" : "Copy"}<//>
  </div>`;
}

export function Curl({ requests }) {
  const commands = requests.filter(Boolean).map(asCurl);
  return (
    commands.length > 0 &&
    html`<${Fold} class="curl" title="Do this from a program">
    ${state.key && html`<p>These read your key from a variable. Set it first: <code>export NEARFIT_KEY=your-key</code></p>`}
    ${commands.map((text) => html`<${Command} text=${text} />`)}
  <//>`
  );
}
