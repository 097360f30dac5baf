// Fetches a job's report and its heat map. For a large job they take long, so the rest of the view does not wait for them.

import { get } from "./api.js";
import { pause } from "./waiting.js";

const MAX_LISTED = 8;
const WAIT_MS = 500;

/** An answer is used again for this many times as long as it took. */
const KEEP_PER_WORK = 20;

let latest = { key: null };

/**
 * `wanted` has the job's `id`, its `serial` or `attempt`, whether it `isStep` of a scheduler's job, its `state`, and the
 * heat map's `metric`. Gives an object that has `report`, `map` and `failure` as far as they have come, and calls
 * `onLate` whenever it gains one afterwards.
 */
export async function loadReport(wanted, signal, onLate) {
  const key = JSON.stringify(wanted);
  if (latest.key !== key) {
    // With another metric, the page must not collapse until the new map has come.
    const isSameJob = ["id", "serial", "attempt"].every((name) => latest.wanted?.[name] === wanted[name]);
    latest = { key, wanted, expiresAt: 0, ...(isSameJob && { report: latest.report, map: latest.map }) };
  }
  const entry = latest;
  entry.onLate = null;
  if (!entry.pending && performance.now() >= entry.expiresAt) {
    entry.pending = renew(entry);
    await Promise.race([entry.pending, pause(WAIT_MS, signal)]);
  }
  entry.onLate = onLate;
  return entry;
}

async function renew(entry) {
  const { id, serial, attempt, isStep, metric } = entry.wanted;
  const start = performance.now();
  try {
    const which = { serial, attempt, step: isStep };
    entry.report = await get(`v1/reports/${encodeURIComponent(id)}`, { ...which, limit: MAX_LISTED });
    entry.onLate?.();
    const { step, usage } = entry.report;
    const asked = usage && step?.size > 1 && { id: step.id, attempt: step.attempt, metric };
    entry.map = asked && { ...(await get("page/heat-map", asked)), metric, step };
    entry.failure = null;
    entry.expiresAt = start + KEEP_PER_WORK * (performance.now() - start);
  } catch (failure) {
    entry.failure = failure;
  }
  entry.pending = null;
  entry.onLate?.();
}
