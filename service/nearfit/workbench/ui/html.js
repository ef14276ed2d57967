// Whatever is put into an `html` template becomes text or an attribute's value, never markup.

import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export const html = htm.bind(h);

/** As a `ref`, scrolls a new element into view. */
export const reveal = (node) => void (node && requestAnimationFrame(() => node.scrollIntoView({ block: "nearest" })));
