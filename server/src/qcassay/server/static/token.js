// The token that opens the API. All tabs follow when one of them signs in for good, or signs out.

import { redraw } from "./address.js";

const KEY = "qcassay token";
const otherTabs = new BroadcastChannel(KEY);

export const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function keepToken(secret, remember) {
  forgetToken();
  (remember ? localStorage : sessionStorage).setItem(KEY, secret);
}

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

export function forgetTokenInEveryTab() {
  forgetToken();
  otherTabs.postMessage("signed out");
}

otherTabs.addEventListener("message", () => {
  forgetToken();
  redraw();
});
addEventListener("storage", () => sessionStorage.getItem(KEY) || redraw());
// The Back button may bring back a page that slept through all that.
addEventListener("pageshow", ({ persisted }) => persisted && redraw());
