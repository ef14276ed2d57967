// Getting a file in: by a drop anywhere on the page, or by a button.

import { state, update } from "../app/state.js";
import { Button } from "./fields.js";
import { html } from "./html.js";

export function acceptDrops(onFile) {
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    if (!state.isDragging) update({ isDragging: true });
  });
  addEventListener("dragleave", (event) => event.relatedTarget || update({ isDragging: false }));
  addEventListener("drop", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    update({ isDragging: false });
    if (event.dataTransfer.files.length && !state.question) onFile(event.dataTransfer.files[0]);
  });
}

export function FileButton({ onFile, look, children }) {
  const choose = ({ target }) => {
    if (target.files.length) onFile(target.files[0]);
    target.value = ""; // So that the same file, corrected, can be chosen again.
  };
  return html`<span>
    <input type="file" hidden onChange=${choose} />
    <${Button} look=${look} onClick=${({ currentTarget }) => currentTarget.previousSibling.click()}>${children}<//>
  </span>`;
}

export function DropZone({ title, look = "", onFile, children }) {
  return html`<div class="drop ${look}">
    <svg viewBox="0 0 48 48" aria-hidden="true"><path
      d="M24 31V9m-9 9 9-9 9 9M8 30v6a4 4 0 0 0 4 4h24a4 4 0 0 0 4-4v-6" /></svg>
    <div><strong>${title}</strong><p class="quiet">Excel, CSV, JSON, Parquet or Arrow</p></div>
    <${FileButton} look=${look ? "primary" : ""} onFile=${onFile}>Choose a file<//>
    ${children}
  </div>`;
}
