// Keeps the token. It is sent in a header, and never in a URL or a cookie.

import { forThisBrowser, forThisTab } from "./storage.js";

const KEY = "gpuplace.token";

export const token = () => forThisTab.getItem(KEY) ?? forThisBrowser.getItem(KEY);

export function keepToken(value, beyondThisTab) {
  forgetToken();
  (beyondThisTab ? forThisBrowser : forThisTab).setItem(KEY, value);
}

export function forgetToken() {
  forThisTab.removeItem(KEY);
  forThisBrowser.removeItem(KEY);
}
