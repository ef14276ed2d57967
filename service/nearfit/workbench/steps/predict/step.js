// Step 4: predict one row, or score a file.

import { html } from "../../ui/html.js";
import { WithModel } from "../model/chosen.js";
import { ScoreFile } from "./file.js";
import { OneRow } from "./row.js";

const Predict = (chosen) => html`<${ScoreFile} ...${chosen} /><${OneRow} ...${chosen} />`;

export const PredictStep = () => html`<${WithModel} View=${Predict} />`;
