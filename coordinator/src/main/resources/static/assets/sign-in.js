// Takes the token that a link from `gpuplace login --link` leads to, or asks for one.

import { get, send } from "./api.js";
import { html } from "./dom.js";
import { sentence } from "./format.js";
import { currentRoute } from "./route.js";
import { keepToken } from "./token.js";

const LINK_VIEW = "sign-in";

// The page starts only once this module has run, and so finds the link's token in place.
let linkRefusal = await followLink();

// A link that is pasted into an open tab loads no page by itself.
window.addEventListener("hashchange", () => currentRoute().view === LINK_VIEW && location.reload());

/** Returns the coordinator's refusal, if there is one. */
async function followLink() {
  const { view, parameters } = currentRoute();
  if (view !== LINK_VIEW) {
    return null;
  }
  history.replaceState(null, "", "#/");
  try {
    const answer = await send("POST", "v1/login", { code: parameters.code ?? "" });
    keepToken((await answer.json()).token, true);
    return null;
  } catch (refusal) {
    return refusal;
  }
}

/** A coordinator that takes logins needs no administrator to let a user in. */
function offerLogin(advice, command) {
  get("v1/login").then(
    () => {
      advice.textContent = "Run this on the cluster, and open the link that it prints. Or give a token below.";
      command.textContent = "gpuplace login --link";
    },
    () => {},
  );
}

/** `refusal` is what the coordinator said of the last token, if there was one. */
export function askForToken(refusal, onGiven) {
  const cause = linkRefusal ?? refusal;
  linkRefusal = null;
  // What follows the first sentence is advice for the command line.
  const error = html("p.error", { role: "alert" }, cause && sentence(cause.message.split(". ")[0]));
  const field = html("input", { id: "token", type: "password", autocomplete: "off", required: true });
  const remember = html("input", { id: "remember", type: "checkbox" });
  const advice = html(
    "p",
    "An administrator makes one where the secret is. With the role ",
    html("code", "admin"),
    " it can also cordon.",
  );
  const command = html("pre", "gpuplace token --role read --name NAME");
  offerLogin(advice, command);
  const form = html(
    "form.card.lone",
    html("h1", "This coordinator needs a token"),
    advice,
    command,
    html("label", "Token", field),
    html("label.choice", remember, "Remember it in this browser, not only in this tab"),
    error,
    html("div.actions", html("button.primary", { type: "submit" }, "Sign in")),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // A terminal may have wrapped it.
    const given = field.value.replace(/^\s*Bearer\s/i, "").replace(/\s/g, "");
    if (/^[\w-]+\.[\w-]+\.[\w-]+$/.test(given)) {
      form.inert = true;
      keepToken(given, remember.checked);
      onGiven();
    } else {
      error.textContent = "That is not a token. One has three parts, with dots between them.";
    }
  });
  document.title = "Sign in · gpuplace";
  document.querySelector("dialog").close();
  document.querySelector("main").replaceChildren(form);
  field.focus();
}
