// The one dialog, which shows the question put with `ask`.

import { Button } from "./fields.js";
import { html } from "./html.js";

const open = (dialog) => void (dialog && !dialog.open && dialog.showModal());

export function Dialog({ question: { title, text, points, choices = [], secret, answer } }) {
  // Closing it first gives the focus back to where it was.
  const close = (node, value) => {
    node.closest("dialog").close();
    answer(value);
  };
  const submit = (event) => {
    event.preventDefault();
    close(event.target, event.target.elements.secret.value.trim());
  };
  return html`<dialog ref=${open} aria-labelledby="question" onCancel=${({ target }) => close(target, null)}>
    <form class="stack" onSubmit=${submit}>
      <h2 id="question">${title}</h2>
      <p>${text}</p>
      ${points && html`<ul>${points.map((point) => html`<li>${point}</li>`)}</ul>`}
      ${
        secret &&
        html`<div class="field"><label>
        <span>${secret}</span>
        <input name="secret" type="password" autocomplete="off" pattern=" *[!-~]+ *" required />
      </label></div>`
      }
      <div class="actions end">
        <${Button} onClick=${({ target }) => close(target, null)}>Cancel<//>
        ${choices.map(
          ({ label, value, isDanger }) => html`
          <${Button} look=${isDanger ? "danger" : "primary"} onClick=${({ target }) => close(target, value)}>
            ${label}<//>`,
        )}
        ${secret && html`<button class="primary">Use this key</button>`}
      </div>
    </form>
  </dialog>`;
}
