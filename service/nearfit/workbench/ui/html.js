// Whatever is put into an `html` template becomes text or an attribute's value, never markup.

import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export const html = htm.bind(h);
