// A view asks for what it shows with `query(request)`. A reply is kept under its request, so it
// can never be shown for another: not for other inputs, and not for another version.

import { send } from "./api.js";
import { Problem, state, update } from "./state.js";

const MOST_KEPT_UNSEEN = 60;
let seen = new Set();

async function load(entry) {
  entry.loading = new AbortController();
  const { signal } = entry.loading;
  const outcome = await send(entry.request, { signal, inBackground: true }).then(
    (data) => ({ data, problem: null }),
    (problem) => {
      if (!(problem instanceof Problem)) throw problem;
      // A moment offline is no reason to take away what is on the page.
      return problem.code === "no_answer" && entry.data ? {} : { data: undefined, problem };
    },
  );
  if (signal.aborted) return;
  Object.assign(entry, outcome, { loading: null });
  update();
}

function start(entry) {
  entry.loading?.abort();
  entry.finished = load(entry);
}

/**
 * Gives `{data, problem, loading, request}`, and draws again when the reply comes. Besides what is
 * sent, a request may have `of`, anything else that its reply depends on, and `changes`, if what it
 * reads can be changed by others. Of the queries in one `series`, each has the reply to the one
 * before as `earlier`, to show in the meantime.
 */
export function query(request, series) {
  const key = JSON.stringify(request);
  seen.add(key);
  if (!state.queries.has(key)) {
    const before = series && [...state.queries.values()].findLast((entry) => entry.series === series);
    const entry = { request, series, earlier: before?.data ?? before?.earlier };
    state.queries.set(key, entry);
    start(entry);
  }
  return state.queries.get(key);
}

/** For an action: what `ask` queries, once it has its reply. */
export async function settled(ask) {
  while (ask().loading) await ask().finished;
  return ask();
}

function forget(key) {
  const entry = state.queries.get(key);
  entry.loading?.abort();
  entry.loading = null;
  state.queries.delete(key);
}

/** Draws, and then stops the work that nothing on the page waits for any more. */
export function sweeping(draw) {
  seen = new Set();
  draw();
  const unseen = [...state.queries].filter(([key]) => !seen.has(key));
  unseen.forEach(([key, { loading, problem, request }], at) => {
    if (loading || problem || request.changes || at < unseen.length - MOST_KEPT_UNSEEN) forget(key);
  });
  const isWaiting = [...seen].some((key) => state.queries.get(key).loading);
  document.body.dataset.busy = isWaiting || Object.values(state.busy).some(Boolean);
}

async function reload(isStale) {
  const entries = [...state.queries.values()].filter(isStale);
  entries.forEach(start);
  update();
  await Promise.all(entries.map((entry) => settled(() => entry)));
}

/** Reads again what may have changed. Old replies stay on the page until the new ones come. */
export const refresh = () => reload(({ request, problem }) => request.changes || problem?.code === "no_answer");

export const retry = () => reload(({ problem }) => problem);
