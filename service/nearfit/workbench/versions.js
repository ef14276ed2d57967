// Step 5: choose which version answers to the model's bare name.

import { listAll } from "./api.js";
import { byId, element, table } from "./dom.js";
import { Step } from "./step.js";

const step = new Step("versions");

async function list(name, open) {
  const versions = (await listAll(`v1/models/${name}/versions`)).sort((a, b) => b.version - a.version);
  const live = versions.find((model) => model.live)?.version ?? 0;
  const button = (text, onclick) => element("button", { type: "button", className: "quiet", onclick }, text);
  const makeLive = (version) => step.run(async (send) => {
    await send({ method: "PUT", path: `v1/models/${name}/live`, json: { version } });
    await list(name, open);
    byId("versions-title").focus();
  });
  step.show(table(`Versions of ${name}`, ["Version", "Serving", "Kind", "Features", "Fitted"],
    versions.map(({ version, kind, features, created_at }) => [
      button(`${name}@${version}`, () => open(`${name}@${version}`, { focus: true })),
      version === live
        ? element("strong", {}, "live")
        : button(`${version < live ? "Roll back to" : "Promote"} ${version}`, () => makeLive(version)),
      kind,
      features.length,
      new Date(created_at).toLocaleString(),
    ])));
}

export const showVersions = (name, open) => step.run(() => list(name, open));
