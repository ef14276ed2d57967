// The page is a function of one state (app/state.js), drawn again whenever that changes.

import { watchJobs } from "./app/jobs.js";
import { refresh, sweeping } from "./app/queries.js";
import { followAddress } from "./app/route.js";
import { onChange } from "./app/state.js";
import { dropOnStep, Shell } from "./shell.js";
import { acceptDrops } from "./ui/drop.js";
import { html } from "./ui/html.js";
import { render } from "./vendor/preact.js";

onChange(() => sweeping(() => render(html`<${Shell} />`, document.getElementById("app"))));
followAddress();
acceptDrops(dropOnStep);
watchJobs();
// Another tab or program may have changed what is stored.
for (const event of ["focus", "online", "hashchange"]) addEventListener(event, refresh);
