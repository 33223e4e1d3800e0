// The REST API.

import { redraw, withQuery } from "./address.js";
import { requireUnchanged, save } from "./files.js";
import { forgetToken, token } from "./token.js";

// The idempotency key of each path's latest POST, for as long as it is not known what became of that.
const unanswered = new Map();

export const get = async (path, query) => (await request(withQuery(path, query))).json();

/** The body is form data, or a value to send as JSON. If the reply is lost, posting again makes nothing twice. */
export async function post(path, body, key) {
  if (!unanswered.has(path)) unanswered.set(path, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const reply = await send("POST", path, body, { "Idempotency-Key": key ?? unanswered.get(path) });
  unanswered.delete(path);
  return reply;
}

export const patch = (path, body) => send("PATCH", path, body);

export const put = (path, body) => send("PUT", path, body);

export const remove = (path) => request(path, { method: "DELETE" });

export const download = async (path, query, fileName) =>
  save(await (await request(withQuery(path, query))).blob(), fileName);

async function send(method, path, body, headers = {}) {
  if (body instanceof FormData) await requireUnchanged([...body.values()].filter((value) => value instanceof File));
  else [body, headers] = [JSON.stringify(body), { ...headers, "Content-Type": "application/json" }];
  return (await request(path, { method, body, headers })).json();
}

/** With a `secret`, in place of the token that is kept. */
export async function request(path, { method, body, headers, secret } = {}) {
  const used = secret ?? token();
  const authorised = { Authorization: `Bearer ${encodeURI(used)}`, ...headers };
  const response = await fetch(`v1${path}`, { method, body, headers: authorised }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  if (response.status === 401 && used && used === token()) {
    forgetToken();
    redraw();
  }
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The server answered with status ${response.status}.`);
}
