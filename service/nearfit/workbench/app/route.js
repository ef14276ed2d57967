// The address holds the step and what it is about, so that Back, reloading and links work.

import { state, update } from "./state.js";

export function linkTo(changes) {
  const { step, ...subjects } = { ...state.route, ...changes };
  const query = new URLSearchParams(Object.entries(subjects).filter(([, value]) => value));
  return `#${step}${query.size ? `?${query}` : ""}`;
}

function readAddress() {
  const [step, query] = location.hash.slice(1).split("?");
  const given = new URLSearchParams(query);
  // These go into the paths of requests, so a link must not be able to steer one elsewhere.
  const named = (key, pattern = /^[A-Za-z0-9][\w.-]*$/) => given.get(key)?.match(pattern)?.[0];
  const route = {
    step: step || "data",
    dataset: named("dataset"),
    model: named("model"),
    version: Number(named("version", /^\d+$/)) || undefined,
  };
  const hasMoved = state.route.step && state.route.step !== route.step;
  update({ route, problems: {} });
  if (!hasMoved) return;
  queueMicrotask(() => {
    scrollTo(0, 0);
    document.querySelector("h1").focus({ preventScroll: true });
  });
}

/** Problems are left behind, but for those that `carried` names again. */
export function go(changes, carried = {}) {
  const link = linkTo(changes);
  if (link !== location.hash) history.pushState(null, "", link);
  readAddress();
  update(carried);
}

export function followAddress() {
  addEventListener("hashchange", readAddress);
  readAddress();
}
