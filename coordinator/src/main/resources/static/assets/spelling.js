// The coordinator's lists want a name in its own case, which the search knows.

import { get } from "./api.js";

export async function spelling(kind, text, signal) {
  const matches = text ? await get("page/search", { text }, signal) : [];
  return matches.find((match) => match.kind === kind && match.name.toLowerCase() === text.toLowerCase())?.name ?? text;
}
