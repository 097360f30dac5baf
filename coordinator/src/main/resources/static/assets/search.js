// The search box.

import { get } from "./api.js";
import { html } from "./dom.js";
import { sentence } from "./format.js";
import { address } from "./route.js";
import { pause } from "./waiting.js";

const TYPING_MS = 150;
const KINDS = { job: "Job", node: "Node", user: "User", gpu: "GPU" };

const box = document.getElementById("search");
const results = document.getElementById("results");
const list = document.getElementById("matches");
const note = document.getElementById("search-note");
let asking = new AbortController();
let answered = Promise.resolve();
let chosen = 0;

export function setUpSearch() {
  box.addEventListener("input", ask);
  box.addEventListener("focus", ask);
  box.addEventListener("blur", close);
  box.addEventListener("keydown", onKey);
  // Otherwise the box would lose the focus, and close the list, before the click.
  results.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", leave);
}

function ask() {
  asking.abort();
  asking = new AbortController();
  const text = box.value.trim();
  if (text) {
    answered = find(text, asking.signal);
  } else {
    close();
  }
}

async function find(text, signal) {
  await pause(TYPING_MS, signal);
  let matches = [];
  let remark;
  try {
    matches = await get("page/search", { text }, signal);
    remark = matches.length > 0 ? "" : `No job, node, GPU or user matches “${text}”.`;
  } catch (failure) {
    remark = sentence(failure.message);
  }
  if (!signal.aborted) {
    list.replaceChildren(...matches.map(option));
    note.textContent = remark;
    results.hidden = false;
    box.ariaExpanded = "true";
    choose(0);
  }
}

function option({ kind, name, node }, i) {
  const href = kind === "user" ? address("jobs", null, { user: name }) : address(kind, name);
  return html(
    "a",
    { id: `match-${i}`, role: "option", href, tabindex: -1 },
    html("span.kind", KINDS[kind]),
    html("bdi", name),
    node && html("bdi.quiet", `on ${node}`),
  );
}

function choose(index) {
  const options = [...list.children];
  chosen = (index + options.length) % options.length;
  for (const [i, each] of options.entries()) {
    each.ariaSelected = String(i === chosen);
  }
  box.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
  options[chosen]?.scrollIntoView({ block: "nearest" });
}

async function onKey(event) {
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    choose(chosen + (event.key === "ArrowDown" ? 1 : -1));
  } else if (event.key === "Escape") {
    leave();
  } else if (event.key === "Enter" && !event.isComposing) {
    const { signal } = asking;
    await answered;
    if (!signal.aborted) {
      list.children[chosen]?.click();
    }
  }
}

function leave() {
  box.value = "";
  document.querySelector("main").focus({ preventScroll: true });
}

function close() {
  asking.abort();
  results.hidden = true;
  box.ariaExpanded = "false";
  box.removeAttribute("aria-activedescendant");
}
