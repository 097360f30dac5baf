// Every open finding.

import { get } from "./api.js";
import { html } from "./dom.js";
import { findingsCard } from "./findings.js";
import { number } from "./format.js";
import { wholeNumber } from "./route.js";
import { badge, simulatedNotice } from "./status.js";

const PER_PAGE = 100;

const firstOf = (route) => wholeNumber(route.parameters.from) ?? 0;

export const findingsView = {
  isStill: true,
  title: () => "Findings",
  load(route, signal) {
    const { severity, code, text } = route.parameters;
    return get("page/findings", { severity, code, text, from: firstOf(route), limit: PER_PAGE }, signal);
  },
  concerns: () => true,
  render({ status, nodes, findings }, route) {
    return [
      html("div.heading", html("h1", "Findings"), badge(status, `cluster ${status}`)),
      simulatedNotice(nodes.simulated > 0, `${number(nodes.simulated)} of ${number(nodes.total)} nodes are`),
      findingsCard("Open, worst first", findings, route, { from: firstOf(route), size: PER_PAGE }),
    ];
  },
};
