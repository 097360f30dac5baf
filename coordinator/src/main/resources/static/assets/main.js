// Starts the page: finds out who is asking, and shows the view that the address names.

import { get } from "./api.js";
import { showConnection, watchCoordinator } from "./connection.js";
import { setUpCordons } from "./cordon.js";
import { followEvents } from "./events.js";
import { setUpFilters } from "./filters.js";
import { setUpKeys } from "./keys.js";
import { closeView, nudgeView, openView, showFailure } from "./screen.js";
import { setUpSearch } from "./search.js";
import { askForToken } from "./sign-in.js";
import { setUpTheme } from "./theme.js";
import { forgetToken, token } from "./token.js";

const RETRY_MS = 3000;

const signOut = document.getElementById("sign-out");
let session = new AbortController();
let caller = null;

async function begin() {
  try {
    caller = await get("page/caller");
  } catch (failure) {
    if (failure.status === 401 || failure.status === 403) {
      end(token() && failure);
    } else {
      showFailure(failure);
      setTimeout(begin, RETRY_MS);
    }
    return;
  }
  session = new AbortController();
  document.body.classList.remove("signed-out");
  signOut.hidden = !token();
  signOut.title = `Signed in as ${caller.name ?? "a token without a name"}, with the role ${caller.role}`;
  show();
  followEvents({ onOpen, onEvent: nudgeView, onLoss }, session.signal);
  watchCoordinator(nudgeView, session.signal);
}

function end(refusal) {
  caller = null;
  session.abort();
  closeView();
  forgetToken();
  showConnection({ stream: "" });
  signOut.hidden = true;
  document.body.classList.add("signed-out");
  askForToken(refusal, begin);
}

function show() {
  if (caller) {
    openView(caller, end);
  }
}

function onOpen() {
  showConnection({ stream: "Live" });
  nudgeView();
}

function onLoss() {
  showConnection({ stream: "Reconnecting" });
  nudgeView();
}

setUpTheme();
setUpKeys();
setUpSearch();
setUpFilters();
setUpCordons(show);
signOut.addEventListener("click", () => end(null));
window.addEventListener("hashchange", show);
begin();
