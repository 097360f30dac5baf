// Starts the page: finds out who is asking, and shows the view that the address names.

import { get } from "./api.js";
import { setUpCordons } from "./cordon.js";
import { followEvents } from "./events.js";
import { setUpKeys } from "./keys.js";
import { here } from "./route.js";
import { closeView, nudgeView, openView, showFailure } from "./screen.js";
import { setUpSearch } from "./search.js";
import { askForToken } from "./sign-in.js";
import { setUpTheme } from "./theme.js";
import { forgetToken, token } from "./token.js";

const RETRY_MS = 3000;

const connection = document.getElementById("connection");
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
}

function end(refusal) {
  caller = null;
  session.abort();
  closeView();
  forgetToken();
  showConnection("");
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
  showConnection("Live");
  nudgeView();
}

function onLoss() {
  showConnection("Reconnecting");
  nudgeView();
}

function showConnection(state) {
  connection.textContent = state;
  connection.className = state.toLowerCase();
}

/** A view's own forms only change its address. */
function followForm(event) {
  if (event.target.matches(".address-form")) {
    event.preventDefault();
    location.hash = here({ from: null, cursor: null, ...Object.fromEntries(new FormData(event.target)) });
  }
}

setUpTheme();
setUpKeys();
setUpSearch();
setUpCordons(show);
signOut.addEventListener("click", () => end(null));
window.addEventListener("hashchange", show);
document.addEventListener("submit", followForm);
begin();
