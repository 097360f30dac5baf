// A GPU as a tile: coloured by its health, and filled by its memory.

import { html } from "./dom.js";
import { counted, gpuName, measure, memoryText, percent, percentUsed } from "./format.js";
import { address } from "./route.js";
import { signOf, toneOf } from "./status.js";

/** `fault` is the health that the GPU of a silent node had before. */
export function gpuTile(gpu, fault) {
  const used = percentUsed(gpu.memory);
  const signs = [gpu.health !== "healthy" && gpu.health, fault, gpu.cordoned && "cordoned"]
    .filter(Boolean)
    .map(signOf)
    .join("");
  const description = [
    gpuName(gpu),
    gpu.model,
    gpu.health,
    fault && `was ${fault}`,
    gpu.cordoned && "cordoned",
    `memory ${memoryText(gpu.memory)}`,
    `utilisation ${measure(gpu.utilizationPercent, "%")}`,
    gpu.health !== "silent" && counted(gpu.ranks, "rank"),
  ];
  const traits = [
    toneOf(fault ?? gpu.health),
    gpu.cordoned && "cordoned",
    gpu.ranks > 0 && "busy",
    gpu.parent && "slice",
  ];
  const label = description.filter(Boolean).join(", ");
  return html(
    "a.tile",
    {
      class: traits.filter(Boolean).join(" "),
      href: address("gpu", gpu.uuid),
      title: label,
      "aria-label": label,
      tabindex: -1,
      "--fill": `${used ?? 0}%`,
    },
    html("b", signs.length < 2 && gpu.index, signs),
    html("span", percent(used)),
  );
}

export function tileLegend() {
  const entry = (traits, fill, mark, text) =>
    html("li", html(`span.tile.${traits}`, { "--fill": fill, "aria-hidden": "true" }, html("b", mark)), text);
  return html(
    "ul.legend",
    entry("good", "60%", "", "filled by memory in use"),
    entry("good.busy", "0%", "", "a rank runs on it"),
    ["degraded", "unhealthy", "silent"].map((health) => entry(toneOf(health), "0%", signOf(health), health)),
    entry("good.cordoned", "0%", signOf("cordoned"), "cordoned"),
  );
}
