// A job's nodes as rows of GPUs, each with its ranks.

import { html } from "./dom.js";
import { gpuName, isKnown, memoryText, percent, percentUsed } from "./format.js";
import { nodeLink } from "./parts.js";
import { desertedGpus, gpusInUse, strayGpus } from "./plan.js";
import { address } from "./route.js";
import { signOf, toneOf } from "./status.js";

export function rankMap(ranks, { findings, checks }) {
  const troubles = [
    ...checks.flatMap(({ result }) =>
      result.gpus.map(({ uuid }) => ({ gpu: uuid, severity: "critical", code: `failed ${result.name}` })),
    ),
    ...findings.filter((finding) => !finding.clearedAt && finding.severity !== "info"),
  ];
  const rows = [...Map.groupBy(ranks, (rank) => rank.node)].map(([node, local]) =>
    html(
      "li.row.map-row",
      { "data-key": node },
      html("div.row-name", nodeLink(node)),
      html(
        "div.tiles",
        seats(local).map((seat) => tile(seat, troubles)),
        local
          .filter((rank) => gpusInUse(rank).length === 0)
          .map(({ rank }) => html("span.quiet", `rank ${rank} has no GPU`)),
      ),
    ),
  );
  return html("ul.rows", rows);
}

/** Each GPU with the ranks that are on it, and those that should have been. */
function seats(ranks) {
  const byUuid = new Map();
  const seatOf = (gpu) => {
    const seat = byUuid.get(gpu.uuid) ?? { gpu: {}, ranks: [], absent: [], hasStray: false };
    Object.assign(seat.gpu, gpu);
    byUuid.set(gpu.uuid, seat);
    return seat;
  };
  for (const rank of ranks) {
    for (const gpu of gpusInUse(rank)) {
      seatOf(gpu).ranks.push(rank);
    }
    for (const gpu of strayGpus(rank)) {
      seatOf(gpu).hasStray = true;
    }
    for (const gpu of desertedGpus(rank)) {
      seatOf(gpu).absent.push(rank);
    }
  }
  return [...byUuid.values()].sort((a, b) => (a.gpu.index ?? 0) - (b.gpu.index ?? 0));
}

function tile({ gpu, ranks, absent, hasStray }, findings) {
  const numbers = (some) => `${some.length === 1 ? "rank" : "ranks"} ${some.map(({ rank }) => rank).join(", ")}`;
  const finding = findings.find((each) => each.gpu === gpu.uuid);
  const trouble = finding?.severity ?? (hasStray ? "warning" : null);
  const isEmpty = ranks.length === 0;
  const description = [
    gpuName(gpu),
    ...ranks.map(({ rank, memory }) => `rank ${rank} with ${memoryText(memory)}`),
    absent.length > 0 && `planned for ${numbers(absent)}, seen elsewhere`,
    finding?.code ?? (hasStray && "against the plan"),
  ];
  const label = description.filter(Boolean).join(", ");
  const shares = ranks.map((rank) => percentUsed(rank.memory));
  const used =
    !isEmpty && shares.every(isKnown)
      ? Math.min(
          100,
          shares.reduce((a, b) => a + b),
        )
      : undefined;
  return html(
    "a.tile.seat",
    {
      class: isEmpty ? "mute" : toneOf(trouble ?? "info"),
      href: address("gpu", gpu.uuid),
      title: label,
      "aria-label": label,
      tabindex: -1,
      "--fill": `${used ?? 0}%`,
      "data-used": !isEmpty && percent(used),
    },
    html("small", gpuName(gpu), trouble && ` ${signOf(trouble)}`),
    isEmpty ? html("s", numbers(absent)) : html("b", numbers(ranks)),
  );
}
