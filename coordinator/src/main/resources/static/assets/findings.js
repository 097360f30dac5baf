// A list of findings.

import { html, joined } from "./dom.js";
import { isKnown, time } from "./format.js";
import { gpuLink, nodeLink } from "./parts.js";
import { badge } from "./status.js";

/** `rankLink` makes a link of a rank's number, where the job is known. */
export function findingList(findings, rankLink = (rank) => `rank ${rank}`) {
  return html(
    "ul.findings",
    findings.map((finding) => item(finding, rankLink)),
  );
}

function item({ code, severity, message, node, gpu, rank, raisedAt, clearedAt }, rankLink) {
  const context = [
    html("strong", code),
    node && nodeLink(node),
    gpu && gpuLink(gpu),
    isKnown(rank) && rankLink(rank),
    raisedAt && (clearedAt ? `${severity} from ${time(raisedAt)} to ${time(clearedAt)}` : `since ${time(raisedAt)}`),
  ];
  return html(
    "li",
    { "data-key": [code, node, gpu, rank].join() },
    badge(clearedAt ? "cleared" : severity),
    html("div", html("div.quiet", joined(context.filter(Boolean), " · ")), html("p", message)),
  );
}
