// Follows the server's jobs, whoever started them, until the user has seen how each one ended.

import { send } from "./api.js";
import { refresh } from "./queries.js";
import { attempt, Problem, state, update } from "./state.js";

const BUSY_MILLISECONDS = 300;
const IDLE_MILLISECONDS = 4000;
// Outlives a reload, so that a job which ends meanwhile is still reported.
const REMEMBERED = `nearfit jobs at ${location.pathname}`;
const whenEnded = new Map();
let timer;

export const isActive = (job) => job.state === "queued" || job.state === "running";

function setJobs(jobs) {
  sessionStorage.setItem(REMEMBERED, JSON.stringify(jobs.map((job) => ({ ...job, result: null, state: "queued" }))));
  update({ jobs });
}

export const dismiss = (job) => setJobs(state.jobs.filter(({ id }) => id !== job.id));

async function record(job) {
  if (!isActive(job)) await refresh();
  const known = state.jobs.find(({ id }) => id === job.id);
  if (!known || !isActive(known)) return;
  setJobs(state.jobs.map((other) => (other === known ? job : other)));
  if (isActive(job)) return;
  whenEnded.get(job.id)?.(job);
  whenEnded.delete(job.id);
}

function add(job) {
  if (!state.jobs.some(({ id }) => id === job.id)) setJobs([...state.jobs, job]);
}

async function look() {
  const get = (request) => send(request, { inBackground: true });
  // In this order, a job that starts between the two requests is in the second.
  for (const wanted of ["queued", "running"]) {
    const jobs = await get({ path: "v1/jobs", query: { state: wanted }, everyPage: true });
    jobs.filter((job) => job.operation === "fit").forEach(add);
  }
  for (const job of state.jobs.filter(isActive)) {
    await get({ path: `v1/jobs/${job.id}` }).then(record, (problem) => {
      if (problem.status !== 404) throw problem;
      return record({ ...job, state: "failed", error: { detail: "The server no longer knows of this fit." } });
    });
  }
}

async function poll() {
  try {
    if (!state.wantsKey && (!document.hidden || state.jobs.some(isActive))) await look();
    if (state.isOffline) refresh();
    if (state.isOffline) update({ isOffline: false });
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    update({ isOffline: problem.code === "no_answer" || problem.status >= 500 });
  } finally {
    schedule();
  }
}

function schedule() {
  clearTimeout(timer);
  timer = setTimeout(poll, state.jobs.some(isActive) ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
}

export function follow(job, onEnd) {
  whenEnded.set(job.id, onEnd);
  add({ ...job, state: "queued" });
  schedule();
}

export const cancel = (job) =>
  attempt(`cancel ${job.id}`, async () => record(await send({ method: "DELETE", path: `v1/jobs/${job.id}` })));

export function watchJobs() {
  update({ jobs: JSON.parse(sessionStorage.getItem(REMEMBERED)) ?? [] });
  poll();
}
