// Loading, empty, failed, and how far work has come.

import { here, href, redraw } from "../address.js";
import { fill, h } from "../dom.js";
import { capitalised, count, duration } from "../format.js";

export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);

export const empty = (title, ...help) =>
  h(
    "div.card.empty",
    h("h2", title),
    help.map((line) => h("p", line)),
  );

export const onlyReading = () => empty("This token can only read", "To start work, sign in with one that can submit.");

export const problem = (message) => h("p.problem", { role: "alert" }, message);

/** The view's settings may be the cause, so there is a way to leave them behind. */
export function failure(error) {
  const { path, query } = here();
  const reset = Object.keys(query).length > 0 && h("a.button", { href: href(path) }, "Reset this view");
  return empty(
    "This cannot be shown",
    problem(error.message),
    h("span.row", h("button", { onclick: redraw }, "Try again"), reset),
  );
}

export const cautions = (lines) => lines.map((line) => h("p.flag", line));

/** A place that shows `waiting` until its content comes, or the error if it does not. */
export function eventually(content, waiting = loading()) {
  const place = h("div.stack", waiting);
  content.catch(failure).then((children) => fill(place, children));
  return place;
}

export const hasEnded = ({ state }) => state !== "waiting" && state !== "running";

const isCancelled = ({ failure }) => failure === "it was cancelled";

export const badge = (state) => h("span.badge", { "data-state": state }, state);

/** Of a study, a job or a campaign. */
export const stateBadge = (thing) => badge(isCancelled(thing) ? "cancelled" : thing.state);

const availability = (workers) =>
  workers === 0 ? "none is connected" : `${count(workers)} ${workers === 1 ? "is" : "are"} connected`;

/** What a job or a campaign that has not finished is doing, or why it failed. */
export function jobProgress(job) {
  if (isCancelled(job)) return h("p.quiet", "It was cancelled.");
  if (job.state === "failed") return problem(capitalised(job.failure));
  const wait = (job.state === "waiting" && job.message) || "waiting for a worker";
  if (job.workers === 0 || job.state === "waiting")
    return loading(`${capitalised(wait)}; ${availability(job.workers)}.`);
  return loading(capitalised(job.message || "running…"));
}

export function studyProgress({ counts, seconds_left, waiting_for, workers, obstacle }) {
  const ended = counts.done + counts.failed;
  const total = ended + counts.waiting + counts.running;
  const facts = [
    `${count(counts.done)} of ${count(total)} calculations`,
    counts.failed > 0 && `${count(counts.failed)} failed`,
    seconds_left != null && `about ${duration(Math.max(seconds_left, 2))} left`,
    obstacle ?? (waiting_for && `waiting for ${waiting_for}; ${availability(workers)}`),
  ];
  return h(
    "div.progress",
    ended < total && h("progress", { value: ended, max: total, "aria-label": "Calculations that have ended" }),
    h("span", facts.filter(Boolean).join(" · ")),
  );
}
