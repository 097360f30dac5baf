// One job: a scheduler's with its steps, and one step's ranks, a stretch at a time.

import { get } from "./api.js";
import { checkList } from "./checks.js";
import { html, joined } from "./dom.js";
import { faultsCard, withTroubles } from "./faults.js";
import { findingsCard } from "./findings.js";
import { isKnown, number, time } from "./format.js";
import { endOf, estimateLegend, exitOf, jobBadge, runTime } from "./life.js";
import { memoryChart } from "./memory-chart.js";
import { card, facts, field, heading, jobLink, nothing, pager, userLink } from "./parts.js";
import { rankMap } from "./rank-map.js";
import { planSummary, rankTable } from "./rank-table.js";
import { here, wholeNumber } from "./route.js";
import { badge, simulatedNotice } from "./status.js";
import { allocationCards, sizeOf } from "./steps.js";

const PER_PAGE = 128;
const FINDINGS_PER_PAGE = 10;

function firstOf({ parameters }) {
  const rank = wholeNumber(parameters.rank);
  return isKnown(rank) ? rank - (rank % PER_PAGE) : (wholeNumber(parameters.from) ?? 0);
}

const firstFindingOf = ({ parameters }) => wholeNumber(parameters.findingsFrom) ?? 0;

export const jobView = {
  title: (route) => `Job ${route.subject}`,
  load(route, signal) {
    const attempt = wholeNumber(route.parameters.attempt);
    const { serial, severity, code, text } = route.parameters;
    const range = { from: firstOf(route), limit: PER_PAGE };
    const findings = { severity, code, text, findingsFrom: firstFindingOf(route) };
    return get("page/job", { id: route.subject, attempt, serial, ...range, ...findings }, signal);
  },
  /** Without these, a requeue would turn a copied address into that of another attempt. */
  pin({ job, allocation }, { subject, parameters }) {
    const isAllocation = !parameters.attempt && [allocation?.id, allocation?.displayId].includes(subject);
    return isAllocation ? { serial: allocation.serial } : { attempt: job.attempt };
  },
  concerns: ({ kind, subject }, _route, { job, allocation }) =>
    kind === "job" && (subject === job.id || subject.split(".")[0] === allocation?.id),
  render({ job, allocation, attempts, newerSerial, ranks: known, faults, firstFaults, notes }, route) {
    const ranks = withTroubles(known, faults, notes.troubles);
    const chosen = wholeNumber(route.parameters.rank);
    const rankLink = (rank) => html("a", { href: here({ rank, from: null }) }, `rank ${rank}`);
    const ranksPager = () =>
      pager(firstOf(route), PER_PAGE, job.size, { first: 0, at: (from) => ({ from, rank: null }) });
    const steps = html(
      "div.filters",
      job.size > PER_PAGE &&
        field(route, "rank", "Go to rank", { class: "jump", type: "number", min: 0, max: job.size - 1 }),
      ranksPager(),
    );
    const findingsPaging = {
      from: firstFindingOf(route),
      size: FINDINGS_PER_PAGE,
      at: (findingsFrom) => ({ findingsFrom }),
    };
    const scope =
      job.size > PER_PAGE && ranks.length > 0 ? `ranks ${number(ranks[0].rank)}–${number(ranks.at(-1).rank)}` : null;
    return [
      heading("Job", allocation?.displayId ?? job.id, jobBadge(allocation ?? job)),
      simulatedNotice(job.simulated, "This job's GPUs are"),
      newerAttempt(job, allocation, attempts, newerSerial),
      notes.stalled && stalled(notes.stalled, rankLink),
      allocation
        ? [
            allocationCards(allocation, job),
            card(`Step ${job.id}`, jobBadge(job), summary(job, attempts, notes.knownRanks)),
          ]
        : html("div.card", summary(job, attempts, notes.knownRanks)),
      job.outcome !== "completed" && notes.firstEnd && firstEnd(notes.firstEnd, rankLink),
      faultsCard(
        firstFaults,
        faults.find(({ rank }) => rank === chosen),
        rankLink,
      ),
      notes.findings.total > 0 && findingsCard("Findings", notes.findings, route, findingsPaging, rankLink),
      notes.checks.length > 0 && card("Checks", null, checkList(notes.checks, rankLink)),
      card("Ranks on GPUs", steps, ranks.length > 0 ? rankMap(ranks) : nothing("No node has told of these ranks.")),
      ranks.length > 0 && [
        card("Memory by rank", scope && html("span.quiet", `Of ${scope}`), memoryChart(ranks)),
        card(
          "Ranks",
          planSummary(ranks, scope),
          rankTable(ranks, chosen),
          html("div.foot", estimateLegend([job, allocation ?? job, ...ranks]), ranksPager()),
        ),
      ],
    ];
  },
};

function summary(job, attempts, knownRanks) {
  const others = [
    job.attempt > 1 && jobLink(job.id, { attempt: job.attempt - 1 }, "earlier"),
    job.attempt < attempts && jobLink(job.id, { attempt: attempts }, "newest"),
  ];
  return facts({
    User: userLink(job.user),
    Ranks: sizeOf(job) + (knownRanks < job.size ? ` (${number(knownRanks)} known)` : ""),
    Nodes: number(job.nodes),
    Launcher: job.launcher,
    Started: time(job.startedAt),
    Ended: endOf(job),
    Duration: runTime(job),
    Attempt: joined([`${job.attempt} of ${attempts}`, ...others.filter(Boolean)], " · "),
  });
}

function firstEnd({ rank, certain, leadMillis }, rankLink) {
  const exit = exitOf(rank);
  return html(
    "p.notice.first-end",
    badge(exit ? "failed" : "ended", certain ? "went first" : "may have gone first"),
    html(
      "span",
      rankLink(rank.rank),
      ` on ${rank.node} ended at `,
      endOf(rank),
      exit && ` with ${exit}`,
      isKnown(leadMillis) && `, ${number(leadMillis / 1000)} s before the next`,
      ".",
    ),
  );
}

function newerAttempt(job, allocation, attempts, newerSerial) {
  const link = isKnown(newerSerial)
    ? jobLink(allocation.displayId, { serial: newerSerial }, "Go to the newest")
    : job.attempt < attempts && jobLink(job.id, { attempt: attempts }, "Go to the newest");
  return (
    link && html("p.notice.newer", badge("requeued", "earlier attempt"), "This id has been used again since.", link)
  );
}

function stalled({ message, raisedAt, rank }, rankLink) {
  return html(
    "section.card.alarm.bad",
    { role: "alert", "data-key": "stalled" },
    html("h2", "This job has stalled", raisedAt && html("span.quiet", ` · noticed at ${time(raisedAt)}`)),
    html("p", message, isKnown(rank) && [" Go to ", rankLink(rank), "."]),
  );
}
