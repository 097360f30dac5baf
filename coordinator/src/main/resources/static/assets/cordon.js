// An administrator's buttons, and the dialog that confirms them.

import { send } from "./api.js";
import { html } from "./dom.js";
import { sentence, shortUuid } from "./format.js";
import { faultOf } from "./status.js";

const CORDON_EFFECT = "New ranks keep off it from its node's next report on. Ranks that run on it are left alone.";
const DONE = { Cordon: "is cordoned", Uncordon: "is uncordoned", "Clear faults": "has had its faults cleared" };

/** These stand until an administrator says that the GPU is fit, whether or not it is cordoned. */
const isClearedByUncordon = ({ code }) => code === "xid-hardware" || code.startsWith("check-failed-");

/** A MIG slice may have its card's cordon, which is then the one to lift. */
export function cordonButtons(caller, uuid, cordon, findings) {
  const button = (action, gpu, effect) =>
    html(
      "button",
      {
        type: "button",
        "data-action": action,
        "data-gpu": gpu,
        "data-effect": effect,
        "aria-label": `${action} ${gpu}`,
      },
      action,
    );
  const toClear = findings.find(isClearedByUncordon);
  const effect = uncordonEffect(cordon, findings);
  return (
    caller.role === "admin" &&
    html(
      "span.actions",
      cordon
        ? button("Uncordon", cordon.uuid, effect)
        : [button("Cordon", uuid, CORDON_EFFECT), toClear && button("Clear faults", toClear.gpu, effect)],
    )
  );
}

function uncordonEffect(cordon, findings) {
  const codes = (some) => [...new Set(some.map(({ code }) => code))].join(", ");
  const cleared = findings.filter(isClearedByUncordon);
  const left = findings.filter((finding) => !isClearedByUncordon(finding) && faultOf([finding]));
  const sentences = [
    cordon ? "This lifts its cordon." : "It has no cordon to lift.",
    cleared.length > 0 && `It clears ${codes(cleared)} without testing the GPU, so do it once the GPU is repaired.`,
    left.length > 0 &&
      `It does not clear ${codes(left)}${faultOf(left) === "unhealthy" ? ", so the GPU stays unhealthy" : ""}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

export function setUpCordons(onDone) {
  const dialog = document.querySelector("dialog");
  const form = dialog.querySelector("form");
  const part = (name) => document.getElementById(`cordon-${name}`);
  let wanted;

  /** A request can't be taken back, so from then on the dialog doesn't offer to cancel. */
  function showSent(isSent) {
    part("confirm").disabled = isSent;
    part("sent").hidden = !isSent;
    part("cancel").textContent = isSent ? "Close" : "Cancel";
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-gpu]");
    if (button) {
      wanted = { ...button.dataset };
      form.reset();
      part("title").textContent = `${wanted.action}${wanted.action === "Clear faults" ? " of" : ""} this GPU?`;
      part("uuid").textContent = wanted.gpu;
      part("effect").textContent = wanted.effect;
      part("reason").hidden = wanted.action !== "Cordon";
      part("error").textContent = "";
      part("confirm").textContent = wanted.action;
      showSent(false);
      dialog.showModal();
    }
  });
  part("cancel").addEventListener("click", () => dialog.close());
  addEventListener("hashchange", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const sent = wanted;
    showSent(true);
    const failure = await change(sent, form.elements.reason.value.trim() || undefined);
    if (sent !== wanted || !dialog.open) {
      const gpu = shortUuid(sent.gpu);
      announce(failure ? `${sent.action} ${gpu}: ${failure}` : `${gpu} ${DONE[sent.action]}.`);
    } else if (failure) {
      part("error").textContent = failure;
      showSent(false);
    } else {
      dialog.close();
    }
    onDone();
  });
}

/** Returns what went wrong, or null. */
async function change({ action, gpu }, reason) {
  const path = `v1/gpus/${encodeURIComponent(gpu)}/cordon`;
  try {
    await (action === "Cordon" ? send("PUT", path, { reason }) : send("DELETE", path));
    return null;
  } catch (failure) {
    return sentence(failure.message) + (failure.status === 0 ? " It may have been done all the same." : "");
  }
}

/** For an answer whose dialog has gone. It stays until it is dismissed, since it may be a failure. */
function announce(text) {
  const dismiss = html("button", { type: "button" }, "Dismiss");
  const note = html("p.card", html("span", text), dismiss);
  dismiss.addEventListener("click", () => note.remove());
  document.getElementById("answers").append(note);
}
