// Says whether what is shown is live, and if not, since when.

import { get, quietFor } from "./api.js";
import { sentence, time } from "./format.js";
import { pause, visible } from "./waiting.js";

/** With these, a coordinator that hangs is noticed within 13 seconds. */
const PROBE_AFTER_MS = 6000;
export const OVERDUE_MS = 6000;
const WATCH_MS = 1000;

const label = document.getElementById("connection");
const outage = document.getElementById("outage");
const state = { stream: "", probeFailure: null, viewFailure: null, loadedAt: null, isOtherView: false };

/**
 * Takes any of: `stream`, the events' state as a word; `viewFailure`, why the view could not be fetched; `loadedAt`, when
 * what is shown was; and `isOtherView`, whether that is not what the address asks for.
 */
export function showConnection(changes) {
  const { stream, probeFailure, viewFailure, loadedAt, isOtherView } = Object.assign(state, changes);
  const failure = stream || loadedAt ? (viewFailure ?? probeFailure) : null;
  label.textContent = failure && stream !== "Reconnecting" ? "Stale" : stream;
  label.className = label.textContent.toLowerCase();
  outage.hidden = !(failure && loadedAt);
  const what = isOtherView ? "What you asked for will follow. This is the last view, as it" : "This is how things";
  outage.textContent = outage.hidden ? "" : `${sentence(failure)} ${what} stood at ${time(loadedAt)}.`;
}

/** An open stream of events proves nothing: a process that hangs keeps its connections. */
export async function watchCoordinator(onBack, signal) {
  while (!signal.aborted) {
    await pause(WATCH_MS, signal);
    await visible(signal);
    const probeFailure = quietFor() < PROBE_AFTER_MS ? null : await probe(signal);
    if (state.probeFailure && !probeFailure) {
      onBack();
    }
    showConnection({ probeFailure: signal.aborted ? null : probeFailure });
  }
}

async function probe(signal) {
  try {
    await get("page/caller", {}, AbortSignal.any([signal, AbortSignal.timeout(OVERDUE_MS)]));
    return null;
  } catch (failure) {
    return failure.isOutage ? failure.message : null;
  }
}
