// Changing which version is live. What callers would notice is put to the user first.

import { listed } from "../words/numbers.js";
import { send } from "./api.js";
import { refresh } from "./queries.js";
import { go } from "./route.js";
import { ask, attempt } from "./state.js";
import { versionsRequest } from "./stored.js";

const kindOfValue = ({ levels, type }) => (levels ? "a category" : type.replace("integer", "number"));
const differ = (a, b) => JSON.stringify(a) !== JSON.stringify(b);

/** In sentences, how one signature differs from another. */
function changes(live, next) {
  const typesOf = ({ features }) => new Map(features.map((feature) => [feature.name, kindOfValue(feature)]));
  const [before, after] = [typesOf(live), typesOf(next)];
  const added = [...after.keys()].filter((name) => !before.has(name));
  const removed = [...before.keys()].filter((name) => !after.has(name));
  const retyped = [...after.keys()].filter((name) => before.has(name) && before.get(name) !== after.get(name));
  const answers = ({ classes }) => (classes ? `one of ${listed(classes)}` : "a number");
  return [
    differ(live.targets, next.targets) && `It predicts ${listed(next.targets)}, not ${listed(live.targets)}.`,
    differ(live.classes, next.classes) && `It answers with ${answers(next)}, not ${answers(live)}.`,
    added.length && `It also needs ${listed(added)}.`,
    removed.length && `It no longer uses ${listed(removed)}.`,
    retyped.length && `It needs another type of value in ${listed(retyped)}.`,
    !added.length &&
      !removed.length &&
      differ([...before.keys()], [...after.keys()]) &&
      "It takes its columns in another order.",
  ].filter(Boolean);
}

async function mayPromote(name, version) {
  const live = (await send(versionsRequest(name))).find((model) => model.live);
  if (!live) return true;
  const signatureOf = (number) => send({ path: `v1/models/${name}@${number}/signature` });
  const points = changes(await signatureOf(live.version), await signatureOf(version));
  if (!points.length) return true;
  return ask({
    title: `Version ${version} does not work like the live version`,
    text: `Programs that call “${name}” now get version ${live.version}, and may break or be misled.`,
    points,
    choices: [{ label: `Make version ${version} live`, value: true, isDanger: true }],
  });
}

export const promotion = (name, version) => ({ method: "PUT", path: `v1/models/${name}/live`, json: { version } });

export const promote = (name, version) =>
  attempt("promote", async () => {
    if (!(await mayPromote(name, version))) return;
    await send(promotion(name, version));
    await refresh();
    // From here on the page follows the live version, not the one that was last looked at.
    go({ model: name, version: undefined });
  });
