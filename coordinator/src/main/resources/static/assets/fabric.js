// A job's nodes by switch. The ring runs from left to right, so a good order is a staircase.

import { html } from "./dom.js";
import { findingList } from "./findings.js";
import { counted, number } from "./format.js";
import { card, nothing, table } from "./parts.js";
import { address } from "./route.js";

const MAX_LABELLED = 12;

export function fabricCard(fabric) {
  const { findings, leaves, rows, unknown, unknownHosts } = fabric;
  const columns = {
    Leaf: ({ name }) => name,
    ...(rows.some(({ parent }) => parent) && { Under: ({ parent }) => parent }),
    "Nodes in rank order": (row) => ring(row, fabric),
    Nodes: ({ hosts }) => hosts,
  };
  return card(
    "Nodes by switch",
    html("span.quiet", summary(fabric)),
    findings.length > 0 && findingList(findings),
    table(rows, columns),
    leaves > rows.length &&
      nothing(`${counted(leaves - rows.length, "more leaf group")}: ‘gpuplace job ID --json’ has all.`),
    unknown > 0 && nothing(`${counted(unknown, "node")} not in the fabric, and not counted: ${unknownHosts}`),
  );
}

function summary({ crossings, domainCrossings }) {
  if (!crossings) {
    return "Not every rank's node is known, so crossings are not counted";
  }
  const domains = domainCrossings ? `, ${number(domainCrossings.actual)} between NVLink domains` : "";
  return `${counted(crossings.actual, "crossing")} between leaves${domains}`;
}

function ring({ marks }, { nodes, columns, findings }) {
  return html(
    "div.ring",
    { class: findings.length > 0 ? "warn" : "note", "--columns": columns },
    Object.entries(marks).map(([column, { node, firstRank, domain }]) => {
      const label = `${node}, from rank ${firstRank}${domain ? `, in NVLink domain ${domain}` : ""}`;
      return html(
        "a",
        {
          href: address("node", node),
          title: label,
          "aria-label": label,
          tabindex: -1,
          "--column": Number(column) + 1,
        },
        nodes <= MAX_LABELLED && node,
      );
    }),
  );
}
