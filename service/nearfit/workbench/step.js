// A section of the page: its result, its error and the curl commands that do the same.

import { asCurl, send } from "./api.js";
import { byId, element } from "./dom.js";

class Superseded extends Error {}

function command(request) {
  const text = element("pre", {}, asCurl(request));
  const copy = element("button", { type: "button", className: "quiet" }, "Copy");
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      copy.textContent = "Copied";
      setTimeout(() => { copy.textContent = "Copy"; }, 2000);
    } catch {
      // Over plain HTTP a browser lends its clipboard only to localhost.
      getSelection().selectAllChildren(text);
    }
  };
  return element("div", { className: "command" }, text, copy);
}

export class Step {
  #runs = 0;

  constructor(id) {
    this.section = byId(id);
  }

  #part(name) {
    return this.section.querySelector(`.${name}`);
  }

  get isBusy() {
    return this.section.ariaBusy === "true";
  }

  show(...children) {
    this.#part("result").replaceChildren(...children.flat().filter(Boolean));
  }

  /** `work` is given a `send` that shows each request. A later run silences an earlier one. */
  async run(work) {
    const run = ++this.#runs;
    const commands = element("details", { open: true }, element("summary", {}, "With curl"));
    const sendShown = (request) => send(request).finally(() => {
      if (run !== this.#runs) throw new Superseded();
      commands.append(command(request));
      this.#part("commands").replaceChildren(commands);
    });
    this.section.hidden = false;
    this.section.ariaBusy = true;
    this.#part("problem").textContent = "";
    this.#part("commands").replaceChildren();
    try {
      await work(sendShown);
    } catch (error) {
      if (run !== this.#runs) return;
      this.#part("problem").textContent = error.message;
      this.#part("problem").scrollIntoView({ block: "nearest" });
    }
    if (run === this.#runs) this.section.ariaBusy = false;
  }
}
