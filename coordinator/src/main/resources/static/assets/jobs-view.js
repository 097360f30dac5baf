// Jobs, newest first: all of them, or a user's or a node's.

import { get } from "./api.js";
import { html } from "./dom.js";
import { duration, number, time } from "./format.js";
import { card, chip, field, jobLink, nothing, table, userLink } from "./parts.js";
import { here } from "./route.js";
import { badge, sign, simulatedTag } from "./status.js";

const PER_PAGE = 100;
const STATES = ["running", "lost", "placed", "finished"];

const COLUMNS = {
  Job: (job) => [
    jobLink(job.id, { attempt: job.attempt }),
    job.attempt > 1 && html("span.quiet", ` attempt ${job.attempt}`),
    simulatedTag(job.simulated),
  ],
  State: (job) => badge(job.state),
  User: (job) => userLink(job.user),
  Ranks: (job) => number(job.size),
  Nodes: (job) => number(job.nodes),
  Launcher: (job) => job.launcher,
  Started: (job) => time(job.startedAt),
  Duration: duration,
};

export const jobsView = {
  isStill: true,
  title: ({ parameters }) => (parameters.user ? `Jobs of ${parameters.user}` : "Jobs"),
  load({ parameters: { state, user, node, cursor } }, signal) {
    return get("v1/jobs", { state, user, node, cursor, limit: PER_PAGE }, signal);
  },
  concerns: (event) => event.kind === "job",
  render({ items, next }, route) {
    const { cursor } = route.parameters;
    const steps = () =>
      (cursor || next) &&
      html(
        "nav.pager",
        { "aria-label": "Pages" },
        html("a.chip", { href: cursor && here({ cursor: null }) }, "Newest"),
        html("a.chip", { href: next && here({ cursor: next }) }, "Older"),
      );
    const filters = html(
      "div.filters",
      chip(route, "state", null, "all"),
      STATES.map((state) => chip(route, "state", state, sign(state), state)),
      field(route, "user", "User"),
      field(route, "node", "Node"),
      steps(),
    );
    return [
      html("div.heading", html("h1", this.title(route))),
      card(
        "Newest first",
        filters,
        items.length > 0
          ? table(items, COLUMNS, (job) => ({ "data-key": `${job.attempt} ${job.id}` }))
          : nothing("No such job has been reported."),
        html("div.foot", steps()),
      ),
    ];
  },
};
