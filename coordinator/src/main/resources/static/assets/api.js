// Requests to the coordinator. Paths are relative, so that a proxy may serve the page under a prefix.

import { query } from "./route.js";
import { token } from "./token.js";

const TIMEOUT_MS = 30_000;

/** The coordinator's refusal, in its own words; the status is 0 if it did not answer. */
export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
    this.isOutage = status === 0 || status >= 500;
  }
}

let answeredAt = 0;

/** How many milliseconds ago the coordinator last answered. */
export const quietFor = () => performance.now() - answeredAt;

export async function request(path, options) {
  const headers = token() ? { Authorization: `Bearer ${token()}` } : {};
  const response = await fetch(`api/${path}`, { ...options, headers, cache: "no-store" }).catch(unreachable);
  if (response.status < 500) {
    answeredAt = performance.now();
  }
  if (!response.ok) {
    const problem = await response.json().catch(() => null);
    throw new Refusal(response.status, problem?.detail ?? `the answer has the status ${response.status}`);
  }
  return response;
}

export async function get(path, parameters, signal) {
  const signals = [AbortSignal.timeout(TIMEOUT_MS), signal].filter(Boolean);
  const response = await request(path + query(parameters), { signal: AbortSignal.any(signals) });
  return response.json().catch(unreachable);
}

export function send(method, path, body) {
  return request(path, { method, body: body && JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) });
}

function unreachable(cause) {
  throw new Refusal(0, `the coordinator ${cause.name === "TimeoutError" ? "does not answer" : "can't be reached"}`);
}
