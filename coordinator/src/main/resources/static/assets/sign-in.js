// Asks for a token.

import { html } from "./dom.js";
import { sentence } from "./format.js";
import { keepToken } from "./token.js";

/** `refusal` is what the coordinator said of the last token, if there was one. */
export function askForToken(refusal, onGiven) {
  // What follows the first sentence is advice for the command line.
  const error = html("p.error", { role: "alert" }, refusal && sentence(refusal.message.split(". ")[0]));
  const field = html("input", { id: "token", type: "password", autocomplete: "off", required: true });
  const remember = html("input", { id: "remember", type: "checkbox" });
  const form = html(
    "form.card.lone",
    html("h1", "This coordinator needs a token"),
    html(
      "p",
      "An administrator makes one where the secret is. With the role ",
      html("code", "admin"),
      " it can also cordon.",
    ),
    html("pre", "gpuplace token --role read --name NAME"),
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
