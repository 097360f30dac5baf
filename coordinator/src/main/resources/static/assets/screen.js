// Shows one view at a time, and keeps it fresh.
//
// A view has `title(route)`, `load(route, signal)`, `render(data, route, caller)` and `concerns(event, route, data)`.
// One without readings, which change without an event, has `isStill`.

import { Refusal } from "./api.js";
import { clusterView } from "./cluster-view.js";
import { html } from "./dom.js";
import { findingsView } from "./findings-view.js";
import { sentence, time } from "./format.js";
import { gpuView } from "./gpu-view.js";
import { jobView } from "./job-view.js";
import { jobsView } from "./jobs-view.js";
import { nodeView } from "./node-view.js";
import { patch } from "./patch.js";
import { Refresher } from "./refresher.js";
import { currentRoute } from "./route.js";

const READINGS_MS = 5000;
const STILL_MS = 60_000;

const VIEWS = new Map([
  ["cluster", clusterView],
  ["jobs", jobsView],
  ["findings", findingsView],
  ["job", jobView],
  ["node", nodeView],
  ["gpu", gpuView],
]);

const unknownView = {
  title: () => "Not found",
  load: () => Promise.reject(new Refusal(404, "the page has no such view")),
};

const main = document.querySelector("main");
const outage = document.getElementById("outage");
let open = null;
let shown = null;

export function openView(caller, onSignedOut) {
  open?.leaving.abort();
  const route = currentRoute();
  const view = VIEWS.get(route.view) ?? unknownView;
  const visit = { route, view, caller, onSignedOut, leaving: new AbortController(), refresher: new Refresher() };
  open = visit;
  document.title = `${view.title(route)} · gpuplace`;
  for (const tab of document.querySelectorAll("nav [data-view]")) {
    tab.ariaCurrent = tab.dataset.view === route.view ? "page" : null;
  }
  main.ariaBusy = "true";
  visit.refresher.run(() => refresh(visit), visit.leaving.signal);
}

export function closeView() {
  open?.leaving.abort();
  open = null;
  shown = null;
  outage.hidden = true;
  main.ariaBusy = null;
}

/** Without an event, anything may have changed. */
export function nudgeView(event) {
  if (open && (!event || !open.data || open.view.concerns(event, open.route, open.data))) {
    open.refresher.nudge();
  }
}

export function showFailure(failure) {
  main.replaceChildren(explanation(failure));
}

async function refresh(visit) {
  const { view, route, leaving } = visit;
  try {
    const data = await view.load(route, leaving.signal);
    leaving.signal.throwIfAborted();
    show(visit, view.render(data, route, visit.caller));
    Object.assign(visit, { data, loadedAt: new Date() });
    return view.isStill ? STILL_MS : READINGS_MS;
  } catch (failure) {
    if (!leaving.signal.aborted) {
      fail(visit, failure);
    }
    return READINGS_MS;
  }
}

function fail(visit, failure) {
  if (!(failure instanceof Refusal)) {
    reportError(failure);
  }
  if (failure.status === 401) {
    visit.onSignedOut(failure);
  } else if (visit.data && failure.status !== 404) {
    outage.textContent = `${sentence(failure.message)} This is how things stood at ${time(visit.loadedAt)}.`;
    outage.hidden = false;
  } else {
    visit.data = null;
    show(visit, explanation(failure));
  }
}

function show(visit, content) {
  const { view, subject } = visit.route;
  outage.hidden = true;
  main.ariaBusy = null;
  const steppedFrom = main.querySelector(".card:has(.foot :focus)");
  if (shown?.route.view === view && shown.route.subject === subject) {
    patch(main, html("div", content));
  } else {
    main.replaceChildren(...html("div", content).childNodes);
    window.scrollTo(0, 0);
    if (shown) {
      main.focus({ preventScroll: true });
    }
  }
  if (JSON.stringify(shown?.route) !== JSON.stringify(visit.route)) {
    // After a step to another stretch from the foot of a list, reading goes on at its head.
    steppedFrom?.scrollIntoView();
    main.querySelector(".chosen")?.scrollIntoView({ block: "center" });
  }
  shown = visit;
}

function explanation(failure) {
  return html(
    "section.card.lone",
    html("h1", failure.status === 404 ? "Not found" : "This can't be shown"),
    html("p", sentence(failure.message)),
    html("p.quiet", "The page keeps trying. ", html("a", { href: "#/" }, "Go to the cluster")),
  );
}
