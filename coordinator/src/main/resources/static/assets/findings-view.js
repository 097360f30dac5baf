// Every open finding.

import { get } from "./api.js";
import { html } from "./dom.js";
import { findingList } from "./findings.js";
import { number } from "./format.js";
import { card, chip, nothing, pager } from "./parts.js";
import { wholeNumber } from "./route.js";
import { badge, sign, simulatedNotice } from "./status.js";

const PER_PAGE = 100;
const SEVERITIES = ["critical", "warning", "info"];

export const findingsView = {
  isStill: true,
  title: () => "Findings",
  load: (_route, signal) => get("v1/health", {}, signal),
  concerns: () => true,
  render(health, route) {
    const { severity } = route.parameters;
    const from = wholeNumber(route.parameters.from) ?? 0;
    const findings = health.findings.filter((finding) => !severity || finding.severity === severity);
    const filters = html(
      "div.filters",
      chip(route, "severity", null, "all"),
      SEVERITIES.map((each) => chip(route, "severity", each, sign(each), each)),
      pager(from, PER_PAGE, findings.length),
    );
    return [
      html("div.heading", html("h1", "Findings"), badge(health.status, `cluster ${health.status}`)),
      simulatedNotice(
        health.nodes.simulated > 0,
        `${number(health.nodes.simulated)} of ${number(health.nodes.total)} nodes are`,
      ),
      card(
        "Open, worst first",
        filters,
        findings.length > 0 ? findingList(findings.slice(from, from + PER_PAGE)) : nothing("None is open."),
        html("div.foot", pager(from, PER_PAGE, findings.length)),
        health.openFindings > health.findings.length &&
          nothing(`Only the worst ${number(health.findings.length)} of ${number(health.openFindings)} are listed.`),
      ),
    ];
  },
};
