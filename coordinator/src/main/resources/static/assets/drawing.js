// A node from the top down: sockets, NICs, PCIe switches, GPUs, and the links between those.

import { html, svg } from "./dom.js";
import { GPU_WIDTH, layOut, NIC_WIDTH, UPLINK_WIDTH } from "./drawing-layout.js";
import { drawLinks } from "./drawing-links.js";
import { drawSocket, socketHeight } from "./drawing-socket.js";
import { gpuName, memoryText, percentUsed } from "./format.js";
import { nothing } from "./parts.js";
import { gpusInUse } from "./plan.js";
import { address } from "./route.js";
import { signOf, toneOf } from "./status.js";

const NO_TOPOLOGY = { sockets: [], gpus: [], nics: [], links: [] };
const NIC_HEIGHT = 24;
const NIC_PITCH = 28;
const SWITCH_HEIGHT = 18;
const GPU_HEIGHT = 98;
const INSET = 9;

export const rankChip = ({ label, hue }) => html("span.rank-chip.ranked", { "--hue": hue }, label);

/** `ranks` are those that hold a GPU, each with a label and a hue. */
export function drawing(given, gpus, ranks) {
  const topology = given ?? NO_TOPOLOGY;
  const { sections, width } = layOut(topology, gpus);
  const branches = sections.flatMap((section) => section.branches);
  const levels = levelsOf(topology, branches);
  const readings = new Map(gpus.map((gpu) => [gpu.uuid, gpu]));
  const devices = branches.flatMap((branch) => branch.gpus);
  const links = drawLinks(topology.links, portsOf(devices, readings), levels.gpus + GPU_HEIGHT);
  const picture = svg(
    "svg.drawing",
    {
      viewBox: `-2 -2 ${width + 4} ${links.bottom + 4}`,
      "--width": `${width}px`,
      role: "group",
      "aria-label": "Layout",
    },
    sections.map((section) => [
      section.branches.map((branch) => drawBranch(branch, levels, Boolean(section.socket), ranks)),
      section.socket && drawSocket(section, levels.sockets, ranks),
    ]),
    links.shapes,
    // A GPU may have left the bus since the topology was read.
    devices.map(({ id, x }) => drawGpu(readings.get(id) ?? { uuid: id, health: "silent" }, x, levels.gpus, ranks)),
  );
  return [
    html("div.scroller.padded", picture),
    topology.sockets.length === 0 && nothing("Its agent has not told of sockets and cores. It reads them with hwloc."),
  ];
}

function levelsOf(topology, branches) {
  const sockets = Math.max(0, ...topology.sockets.map(socketHeight));
  const nics = sockets + (sockets > 0 ? 18 : 0);
  const nicRows = Math.max(0, ...branches.flatMap((branch) => branch.nics.map((nic) => nic.row + 1)));
  const switches = nics + (nicRows > 0 ? nicRows * NIC_PITCH + 8 : 0);
  const gpus = switches + (branches.some((branch) => branch.hasSwitch) ? SWITCH_HEIGHT + 14 : 0);
  return { sockets, nics, switches, gpus };
}

/** A card that is drawn as its MIG slices has its links at the first of them. */
function portsOf(devices, readings) {
  const own = devices.map(({ id, x }) => [id, x + GPU_WIDTH / 2]);
  const cards = own.map(([id, x]) => [readings.get(id)?.parent, x]).filter(([card]) => card);
  return new Map([...cards.reverse(), ...own]);
}

function drawBranch({ x, width, gpus, nics, hasSwitch }, levels, hasSocket, ranks) {
  const wire = (at, from, to) => svg("path.wire", { d: `M${at} ${from}V${to}` });
  const hub = hasSwitch ? levels.switches : levels.sockets;
  return [
    hasSocket && hasSwitch && wire(x + UPLINK_WIDTH / 2, levels.sockets, hub),
    (hasSocket || hasSwitch) && [
      gpus.map((gpu) => wire(gpu.x + GPU_WIDTH / 2, hub, levels.gpus)),
      nics.map((nic) => wire(nic.x + NIC_WIDTH / 2, hub, levels.nics)),
    ],
    hasSwitch &&
      svg(
        "g.switch",
        svg("rect.box", { x, y: hub, width, height: SWITCH_HEIGHT, rx: 5 }),
        svg("text.detail", { x: x + width / 2, y: hub + 13 }, "PCIe switch"),
      ),
    nics.map((nic) => drawNic(nic, levels.nics + nic.row * NIC_PITCH, ranks)),
  ];
}

function drawNic({ id, pci, x }, y, ranks) {
  const users = ranks.filter(({ rank }) => rank.nics.includes(id));
  const description = [`NIC ${id}`, pci, ...users.map(({ label }) => `rank ${label}`)];
  return svg(
    "g.nic",
    { class: users.length === 1 && "ranked", "--hue": users[0]?.hue },
    svg("title", description.filter(Boolean).join(", ")),
    svg("rect.box", { x, y, width: NIC_WIDTH, height: NIC_HEIGHT, rx: NIC_HEIGHT / 2 }),
    svg("text", { x: x + NIC_WIDTH / 2, y: y + 16 }, clipped(id, 11)),
  );
}

function drawGpu(gpu, x, y, ranks) {
  const users = ranks.filter(({ rank }) => gpusInUse(rank).some(({ uuid }) => uuid === gpu.uuid));
  const labels = users.map(({ label }) => label).join(", ");
  const inner = GPU_WIDTH - 2 * INSET;
  const description = [gpuName(gpu), gpu.model, gpu.health, gpu.cordon && "cordoned", labels && `rank ${labels}`];
  const signs = (gpu.cordon ? `${signOf("cordoned")} ` : "") + signOf(gpu.health);
  return svg(
    `a.gpu.${toneOf(gpu.health)}`,
    { href: address("gpu", gpu.uuid), transform: `translate(${x} ${y})`, "data-key": gpu.uuid },
    svg("title", description.filter(Boolean).join(", ")),
    svg("rect.box", { width: GPU_WIDTH, height: GPU_HEIGHT, rx: 8 }),
    svg("text.name", { x: INSET, y: 20 }, clipped(gpuName(gpu), 10)),
    svg("text.state", { x: GPU_WIDTH - INSET, y: 20 }, signs),
    svg("text.detail", { x: INSET, y: 36 }, clipped((gpu.model ?? "").replace(/^(.* MIG|NVIDIA|AMD) /, ""), 16)),
    svg("rect.track", { x: INSET, y: 43, width: inner, height: 6, rx: 3 }),
    svg("rect.fill", { x: INSET, y: 43, width: (inner * (percentUsed(gpu.memory) ?? 0)) / 100, height: 6, rx: 3 }),
    svg("text.detail.small", { x: INSET, y: 62 }, memoryText(gpu.memory)),
    svg(
      `g.cpus.${["free", "ranked"][users.length] ?? "shared"}`,
      { "--hue": users[0]?.hue },
      svg("rect", { x: INSET, y: 70, width: inner, height: 20, rx: 4 }),
      svg(
        "text.label",
        { x: GPU_WIDTH / 2, y: 84 },
        labels
          ? clipped(`rank ${labels}`, 14)
          : gpu.cordon
            ? "cordoned"
            : gpu.privateJobs
              ? "none of yours"
              : "no rank",
      ),
    ),
  );
}

function clipped(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}
