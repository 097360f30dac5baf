// An administrator's buttons, and the dialog that confirms them.

import { send } from "./api.js";
import { html } from "./dom.js";
import { sentence } from "./format.js";

const EFFECTS = {
  Cordon: "New ranks keep off it from its node's next report on. Ranks that run on it are left alone.",
  Uncordon: "New ranks may use it again. Its hardware Xids and failed checks are cleared too.",
};

/** These stand until an administrator says that the GPU is fit, whether or not it is cordoned. */
const isClearedByUncordon = ({ code }) => code === "xid-hardware" || code.startsWith("check-failed-");

/** A MIG slice may have its card's cordon, which is then the one to lift. */
export function cordonButtons(caller, uuid, cordon, findings) {
  const button = (action, gpu) =>
    html(
      "button",
      { type: "button", "data-action": action, "data-gpu": gpu, "aria-label": `${action} ${gpu}` },
      action,
    );
  const toClear = findings.find(isClearedByUncordon);
  return (
    caller.role === "admin" &&
    html(
      "span.actions",
      cordon ? button("Uncordon", cordon.uuid) : [button("Cordon", uuid), toClear && button("Uncordon", toClear.gpu)],
    )
  );
}

export function setUpCordons(onDone) {
  const dialog = document.querySelector("dialog");
  const form = dialog.querySelector("form");
  const part = (name) => document.getElementById(`cordon-${name}`);
  let wanted;

  document.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-gpu]");
    if (button) {
      wanted = { ...button.dataset };
      form.reset();
      part("title").textContent = `${wanted.action} this GPU?`;
      part("uuid").textContent = wanted.gpu;
      part("effect").textContent = EFFECTS[wanted.action];
      part("reason").hidden = wanted.action !== "Cordon";
      part("error").textContent = "";
      part("confirm").textContent = wanted.action;
      dialog.showModal();
    }
  });
  part("cancel").addEventListener("click", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const path = `v1/gpus/${encodeURIComponent(wanted.gpu)}/cordon`;
    const reason = form.elements.reason.value.trim() || undefined;
    part("confirm").disabled = true;
    try {
      await (wanted.action === "Cordon" ? send("PUT", path, { reason }) : send("DELETE", path));
      dialog.close();
      onDone();
    } catch (failure) {
      part("error").textContent = sentence(failure.message);
    }
    part("confirm").disabled = false;
  });
}
