// Each rank's plan beside what its node's agent saw.

import { html, joined } from "./dom.js";
import { bytes, gpuName, listed, number, UNKNOWN } from "./format.js";
import { gpuLink, meter, nodeLink, table } from "./parts.js";
import { comparison, seenGpus } from "./plan.js";
import { here } from "./route.js";
import { badge } from "./status.js";

export const gpuLinks = (gpus) =>
  gpus.length > 0 ? joined(gpus.map((gpu) => gpuLink(gpu.uuid, gpuName(gpu)))) : UNKNOWN;

/** The fields of a rank that nobody planned are what was seen. */
const isPlanned = (rank) => rank.planned !== false;

const COLUMNS = {
  Rank: ({ rank }) => html("a", { href: here({ rank, from: null }) }, rank),
  Node: (rank) => [nodeLink(rank.node), rank.seen?.pod && html("div.quiet", rank.seen.pod)],
  "Planned GPU": (rank) => gpuLinks(isPlanned(rank) ? rank.gpus : []),
  "Seen GPU": (rank) => gpuLinks(isPlanned(rank) ? seenGpus(rank) : rank.gpus),
  "Planned CPUs": (rank) => (isPlanned(rank) && rank.cpus) || UNKNOWN,
  "Seen CPUs": (rank) => (isPlanned(rank) ? rank.seen?.cpus : rank.cpus),
  NICs: (rank) => listed(rank.nics),
  Memory: (rank) => meter(rank.memory),
  Peak: (rank) => bytes(rank.memory?.peakBytes),
  Outcome: (rank) => badge(...comparison(rank)),
};

export function rankTable(ranks, chosen) {
  return table(ranks, COLUMNS, ({ rank }) => ({
    "data-key": rank,
    class: rank === chosen && "chosen",
    "aria-current": rank === chosen && "true",
  }));
}

export function planSummary(ranks) {
  const outcomes = Map.groupBy(ranks.map(comparison), ([, words]) => words);
  return html(
    "div.filters",
    [...outcomes].map(([words, all]) => badge(all[0][0], `${number(all.length)} ${words}`)),
  );
}
