// Loading, empty and failed, and content that keeps itself up to date.

import { redraw } from "../address.js";
import { fill, h } from "../dom.js";
import { count, duration } from "../format.js";

const POLL_MILLISECONDS = 1000;

export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);

export const empty = (title, ...help) =>
  h(
    "div.card.empty",
    h("h2", title),
    help.map((line) => h("p", line)),
  );

export const problem = (message) => h("p.problem", { role: "alert" }, message);

export const failure = (error) =>
  empty("This cannot be shown", problem(error.message), h("button", { onclick: redraw }, "Try again"));

/** A place that shows `waiting` until its content comes, or the error if it does not. */
export function eventually(content, waiting = loading()) {
  const place = h("div.stack", waiting);
  content.catch(failure).then((children) => fill(place, children));
  return place;
}

/** Draws what `load` gives, and again whenever that changes, until the reader leaves or the value is `settled`. */
export async function live(signal, load, draw, settled = () => false) {
  let value = await load();
  const [trouble, content] = [h("div"), h("div.stack", draw(value))];
  (async () => {
    while (!settled(value)) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      if (signal.aborted) return;
      if (document.hidden) continue;
      try {
        const before = JSON.stringify(value);
        value = await load();
        fill(trouble);
        if (!signal.aborted && JSON.stringify(value) !== before) fill(content, draw(value));
      } catch (error) {
        if (!trouble.firstChild) fill(trouble, problem(`${error.message} This may be out of date; trying again.`));
      }
    }
  })();
  return h("div.stack", trouble, content);
}

export const hasEnded = ({ state }) => state !== "waiting" && state !== "running";

export const badge = (state) => h("span.badge", { "data-state": state }, state);

/** What a job that has not finished is doing, or why it failed. */
export function jobProgress(job) {
  if (job.state === "failed") return problem(job.failure);
  return loading(job.state === "waiting" ? "Waiting for a worker…" : job.message || "Running…");
}

export function studyProgress({ counts, seconds_left, waiting_for }) {
  const ended = counts.done + counts.failed;
  const total = ended + counts.waiting + counts.running;
  const facts = [
    `${count(counts.done)} of ${count(total)} calculations`,
    counts.failed > 0 && `${count(counts.failed)} failed`,
    seconds_left != null && `about ${duration(Math.max(seconds_left, 2))} left`,
    waiting_for && `waiting for ${waiting_for}`,
  ];
  return h(
    "div.progress",
    ended < total && h("progress", { value: ended, max: total, "aria-label": "Calculations that have ended" }),
    h("span", facts.filter(Boolean).join(" · ")),
  );
}
