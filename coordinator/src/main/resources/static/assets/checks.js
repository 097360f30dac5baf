// What `gpuplace check` found.

import { html, joined } from "./dom.js";
import { bytes, counted, isKnown, number, UNKNOWN } from "./format.js";
import { facts, gpuLink, nodeLink, nothing, table } from "./parts.js";
import { badge } from "./status.js";

export function checkList(checks, rankLink) {
  return html(
    "ul.findings",
    checks.map((check) => item(check, rankLink)),
  );
}

function item({ result, judged, failed, truncated }, rankLink) {
  const tally =
    failed > 0 ? `${number(failed)} of ${counted(judged, "GPU")} failed` : `${counted(judged, "GPU")} passed`;
  const failures = result.gpus.map(({ uuid, node, rank, message }) => {
    const where = [isKnown(rank) && rankLink(rank), node && nodeLink(node), gpuLink(uuid)];
    return html("p", joined(where.filter(Boolean), " · "), message && `: ${message}`);
  });
  return html(
    "li",
    { "data-key": result.name },
    badge(result.passed ? "passed" : "failed"),
    html(
      "div",
      html("div.quiet", html("strong", result.name), judged > 0 && ` · ${tally}`),
      html("p", result.message),
      failures,
      Object.keys(result.figures).length > 0 && html("details", html("summary", "Figures"), figures(result.figures)),
      truncated && nothing("Long lists are cut short here. ‘gpuplace job ID --json’ has all of them."),
    ),
  );
}

const isRecord = (value) => value?.constructor === Object;

const isTable = ([, value]) => Array.isArray(value) && value.length > 0 && value.every(isRecord);

function figures(all) {
  const single = Object.entries(all).filter((figure) => !isTable(figure));
  const tables = Object.entries(all).filter(isTable);
  return [
    single.length > 0 && facts(Object.fromEntries(single.map(([name, value]) => [title(name), cell(name, value)]))),
    tables.map(([, rows]) => {
      const names = [...new Set(rows.flatMap(Object.keys))];
      return table(rows, Object.fromEntries(names.map((name) => [title(name), (row) => cell(name, row[name])])));
    }),
  ];
}

/** "Host to device GB/s" for hostToDeviceGBps. */
function title(name) {
  const words = name
    .replace(/(?<=.)Bytes$/, "")
    .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
    .toLowerCase()
    .replace(/\b(gpu|numa|cpu)\b/g, (word) => word.toUpperCase())
    .replace("gbps", "GB/s");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

function cell(name, value) {
  if (!isKnown(value)) {
    return UNKNOWN;
  }
  if (typeof value === "number") {
    return name.endsWith("Bytes")
      ? bytes(value)
      : String(Number.isInteger(value) ? value : Number(value.toPrecision(3)));
  }
  if (typeof value === "string") {
    return name === "gpu" ? gpuLink(value) : value;
  }
  return JSON.stringify(value);
}
