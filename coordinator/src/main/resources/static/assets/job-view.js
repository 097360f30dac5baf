// One job, a stretch of its ranks at a time.

import { get } from "./api.js";
import { checkList } from "./checks.js";
import { html, joined } from "./dom.js";
import { findingList } from "./findings.js";
import { duration, isKnown, number, time } from "./format.js";
import { memoryChart } from "./memory-chart.js";
import { card, facts, field, heading, jobLink, nothing, pager, userLink } from "./parts.js";
import { rankMap } from "./rank-map.js";
import { planSummary, rankTable } from "./rank-table.js";
import { here, wholeNumber } from "./route.js";
import { badge, simulatedNotice } from "./status.js";

const PER_PAGE = 128;
const FINDINGS_UNFOLDED = 5;

function firstOf({ parameters }) {
  const rank = wholeNumber(parameters.rank);
  return isKnown(rank) ? rank - (rank % PER_PAGE) : (wholeNumber(parameters.from) ?? 0);
}

export const jobView = {
  title: (route) => `Job ${route.subject}`,
  load(route, signal) {
    const attempt = wholeNumber(route.parameters.attempt);
    return get("page/job", { id: route.subject, attempt, from: firstOf(route), limit: PER_PAGE }, signal);
  },
  concerns: (event, route) => event.kind === "job" && event.subject === route.subject,
  render({ job, attempts, ranks, notes }, route) {
    const rankLink = (rank) => html("a", { href: here({ rank, from: null }) }, `rank ${rank}`);
    const steps = html(
      "div.filters",
      job.size > PER_PAGE && field(route, "rank", "Go to rank", { type: "number", min: 0, max: job.size - 1 }),
      pager(firstOf(route), PER_PAGE, job.size, 0),
    );
    return [
      heading("Job", job.id, badge(job.state)),
      simulatedNotice(job.simulated, "This job's GPUs are"),
      html("div.card", summary(job, attempts, notes.knownRanks)),
      notes.findingCount > 0 && findings(notes, rankLink),
      notes.checks.length > 0 && card("Checks", null, checkList(notes.checks, rankLink)),
      card(
        "Ranks on GPUs",
        steps,
        ranks.length > 0 ? rankMap(ranks, notes) : nothing("No node has told of these ranks."),
      ),
      ranks.length > 0 && [
        card("Memory by rank", null, memoryChart(ranks)),
        card(
          "Planned against seen",
          planSummary(ranks),
          rankTable(ranks, wholeNumber(route.parameters.rank)),
          html("div.foot", pager(firstOf(route), PER_PAGE, job.size, 0)),
        ),
      ],
    ];
  },
};

function summary(job, attempts, knownRanks) {
  const others = [
    job.attempt > 1 && jobLink(job.id, { attempt: job.attempt - 1 }, "earlier"),
    job.attempt < attempts && jobLink(job.id, {}, "newest"),
  ];
  return facts({
    User: userLink(job.user),
    Ranks: number(job.size) + (knownRanks < job.size ? ` (${number(knownRanks)} known)` : ""),
    Nodes: number(job.nodes),
    Launcher: job.launcher,
    Started: time(job.startedAt),
    Duration: duration(job),
    Attempt: joined([`${job.attempt} of ${attempts}`, ...others.filter(Boolean)], " · "),
  });
}

function findings({ findings: first, findingCount }, rankLink) {
  const folded = first.slice(FINDINGS_UNFOLDED);
  return card(
    "Findings",
    findingCount > first.length && html("span.quiet", `The worst ${first.length} of ${number(findingCount)}`),
    findingList(first.slice(0, FINDINGS_UNFOLDED), rankLink),
    folded.length > 0 && html("details", html("summary", `${folded.length} more`), findingList(folded, rankLink)),
  );
}
