// Who is signed in, and what they may do. The server decides; this only keeps from sight what it would refuse.

import { request } from "./api.js";
import { forgetTokenInEveryTab, keepToken, token } from "./token.js";

let known = {};

/** What the server says of the token. It is asked once for each. */
export async function identify() {
  const secret = token();
  if (secret !== known.secret) known = { secret, ...(secret && (await (await request("/tokens/current")).json())) };
  return known;
}

export async function signIn(secret, remember) {
  await request("/tokens/current", { secret });
  keepToken(secret, remember);
}

/** Trades the code of a one-time link for a token that expires, and so can be kept for other tabs. */
export async function redeem(code) {
  const response = await request("/sessions", { method: "POST", secret: code });
  keepToken((await response.json()).token, true);
}

/** The token is forgotten at once. The server, if it can be reached, also revokes one that a sign-in link made. */
export function signOut() {
  const secret = token();
  forgetTokenInEveryTab();
  request("/sessions/current", { method: "DELETE", secret }).catch(() => {});
}

const isAdmin = () => known.roles.includes("admin");

export const isMine = ({ owner }) => owner === known.user;

export const maySubmit = () => isAdmin() || known.roles.includes("submit");

/** To hide, share or delete it. */
export const mayChange = (thing) => isAdmin() || (maySubmit() && isMine(thing));

/** To rename, cancel or add to it, which anyone may do to what was stored before there were users. */
export const maySteer = (thing) => mayChange(thing) || (maySubmit() && thing.owner == null);
