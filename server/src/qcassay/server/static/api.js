// The REST API, and the token that opens it.

import { redraw, withQuery } from "./address.js";
import { save } from "./dom.js";

const TOKEN = "qcassay token";

export const token = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export async function signIn(secret, remember) {
  await request("/tokens/current", { secret });
  forgetToken();
  (remember ? localStorage : sessionStorage).setItem(TOKEN, secret);
}

/** Trades the code of a one-time link for a token that expires, and so can be kept for other tabs. */
export async function redeem(code) {
  const response = await request("/sessions", { method: "POST", secret: code });
  await signIn((await response.json()).token, true);
}

/** The server revokes a token that a sign-in link made. If it cannot be reached, the token is still forgotten. */
export async function signOut() {
  await request("/sessions/current", { method: "DELETE", secret: token() }).catch(() => {});
  forgetToken();
}

function forgetToken() {
  sessionStorage.removeItem(TOKEN);
  localStorage.removeItem(TOKEN);
}

export const get = async (path, query) => (await request(withQuery(path, query))).json();

/** The body is form data, or a value to send as JSON. */
export async function post(path, body) {
  const json = !(body instanceof FormData) && { body: JSON.stringify(body), type: "application/json" };
  return (await request(path, { method: "POST", body, ...json })).json();
}

export const remove = (path) => request(path, { method: "DELETE" });

export const download = async (path, query, fileName) =>
  save(await (await request(withQuery(path, query))).blob(), fileName);

async function request(path, { method, body, type, secret } = {}) {
  const headers = { Authorization: `Bearer ${encodeURI(secret ?? token())}`, ...(type && { "Content-Type": type }) };
  const response = await fetch(`v1${path}`, { method, body, headers }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  if (response.status === 401 && secret == null && token()) {
    forgetToken();
    redraw();
  }
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The server answered with status ${response.status}.`);
}
