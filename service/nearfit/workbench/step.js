// A section of the page: its result, its error and the curl commands that do the same.

import { asCurl, send } from "./api.js";
import { byId, element } from "./dom.js";

class Superseded extends Error {}

export class Step {
  #runs = 0;

  constructor(id) {
    this.section = byId(id);
  }

  #part(name) {
    return this.section.querySelector(`.${name}`);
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
      commands.append(element("pre", {}, asCurl(request)));
      this.#part("commands").replaceChildren(commands);
    });
    this.section.hidden = false;
    this.section.ariaBusy = true;
    this.#part("problem").textContent = "";
    this.#part("commands").replaceChildren();
    try {
      await work(sendShown);
    } catch (error) {
      if (run === this.#runs) this.#part("problem").textContent = error.message;
    }
    if (run === this.#runs) this.section.ariaBusy = false;
  }
}
