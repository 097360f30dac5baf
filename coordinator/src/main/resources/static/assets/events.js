// Reads the coordinator's events. EventSource can't send a token in a header, so this uses fetch.

import { request } from "./api.js";
import { pause, visible } from "./waiting.js";

/** The coordinator writes at least every 15 seconds. */
const SILENCE_MS = 45_000;
const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 16_000;

/**
 * Follows events until the signal. A hidden tab lets go of its stream, since a browser opens only six connections to a
 * server. What was missed is not replayed: `onOpen` has the view fetched again.
 */
export async function followEvents({ onOpen, onEvent, onLoss }, signal) {
  let retry = FIRST_RETRY_MS;
  while (!signal.aborted) {
    await visible(signal);
    const stream = new AbortController();
    document.addEventListener("visibilitychange", () => stream.abort(), { signal: stream.signal });
    try {
      const response = await request("v1/events", { signal: AbortSignal.any([signal, stream.signal]) });
      retry = FIRST_RETRY_MS;
      onOpen();
      await read(response, onEvent, () => stream.abort());
    } catch {
      if (!signal.aborted && !document.hidden) {
        onLoss();
      }
    }
    stream.abort();
    await pause(retry * (0.5 + Math.random()), signal);
    retry = Math.min(2 * retry, LAST_RETRY_MS);
  }
}

async function read(response, onEvent, onSilence) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const timer = setTimeout(onSilence, SILENCE_MS);
    const { done, value } = await reader.read().finally(() => clearTimeout(timer));
    if (done) {
      return;
    }
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines.filter((each) => each.startsWith("data:"))) {
      onEvent(JSON.parse(line.slice("data:".length)));
    }
  }
}
