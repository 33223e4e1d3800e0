// A checked study, and the ways to run it: whole, as a race, or first a pilot that tells its cost.

import { go, withQuery } from "../address.js";
import { get, post } from "../api.js";
import { action } from "../components/controls.js";
import { bullets, facts } from "../components/layout.js";
import { follow } from "../components/live.js";
import { stopButton } from "../components/manage.js";
import { requestForm } from "../components/option_fields.js";
import { hasEnded, jobProgress, problem } from "../components/states.js";
import { table } from "../components/table.js";
import { fill, h } from "../dom.js";
import { requireUnchanged } from "../files.js";
import { count, duration, rounded } from "../format.js";
import { optionsOf } from "../options.js";

const TASKS_SHOWN = 5;
// A race judges each task by itself, and has the study's own methods.
const NOT_IN_A_RACE = [
  ...["methods", "criterion", "screen_top", "screen_keep", "screen_highest"],
  ...["rank_by", "drop_flags", "budget_tasks", "failures"],
];

/** The `draft` was made from `files`. The `signal` aborts when it no longer is what the form says. */
export async function reviewOf(draft, files, signal) {
  const raceOptions = await optionsOf("POST /races", {
    ...Object.fromEntries(NOT_IN_A_RACE.map((name) => [name, null])),
    want: { placeholder: "such as 0.8", hint: "With one, it looks for the cheapest method that reaches it." },
  });
  const [underWay, quoted] = [h("div.stack"), h("div.stack")];

  async function send(path, key) {
    const home = underWay.parentElement;
    await requireUnchanged(files).catch((error) => {
      // That has ended this review, and taken with it the button beside which an error would show.
      home.prepend(problem(error.message));
      throw error;
    });
    return post(path, await relaxed(draft.submission, underWay, signal), key);
  }
  const submit = async () => go(`#/studies/${(await send("/studies", draft.idempotency_key)).id}`);
  const race = async (body, texts) => go(`#/races/${(await send(withQuery("/races", texts))).id}`);
  const startQuote = async () => fill(quoted, await quote(await send("/quotes"), signal));
  return [
    summary(draft),
    taskTable(draft.submission.tasks ?? []),
    bullets(draft.notes),
    underWay,
    quoted,
    h("div.row", action("Submit study", submit, "primary"), action("Quote the cost", startQuote)),
    h("p.caption", "A quote runs a few of the structures first, and the study reuses them."),
    h("h3.apart", "Or race the methods"),
    h("p.caption", "A race stops each method once it cannot change the answer, and usually costs a fraction as much."),
    requestForm("Race", raceOptions, race, { first: ["want", "epsilon"] }),
  ];
}

function summary({ submission, methods, reference }) {
  const { clusters, structures, tasks } = submission;
  return facts({
    Name: submission.name,
    Structures: clusters ? "random hydrogen clusters" : count(structures.length),
    Tasks: clusters ? null : count(tasks?.length ?? 0),
    Methods: `${methods.join(", ")}${submission.methods ? "" : " (chosen for the whole study; a race may try costlier ones)"}`,
    Reference: reference ?? (tasks ? "the tasks' own values" : null),
    "Relaxed with": submission.optimise,
  });
}

function taskTable(tasks) {
  const hasValues = tasks.some((task) => task.reference_kcal_mol != null);
  const value = (task) => task.reference_kcal_mol?.toFixed(3).replace("-", "−");
  const rows = tasks
    .slice(0, TASKS_SHOWN)
    .map((task) => [task.name, equation(task), ...(hasValues ? [value(task)] : [])]);
  const header = [tasks.length > TASKS_SHOWN ? "First tasks" : "Task", "Energy of", "Reference (kcal/mol)"];
  return rows.length > 0 && table(header.slice(0, rows[0].length), rows, [false, false, true]);
}

function equation({ terms }) {
  const side = (sign) =>
    Object.entries(terms)
      .filter(([, times]) => sign * times > 0)
      .map(([name, times]) => (sign * times === 1 ? name : `${rounded(sign * times)} ${name}`))
      .join(" + ");
  return [side(-1), side(1)].join(" → ");
}

/** The study as it can be run. While the workers relax its structures, `place` shows how far they are. */
async function relaxed(submission, place, signal) {
  if (!submission.optimise) return submission;
  const path = `/relaxations/${(await post("/relaxations", submission)).id}`;
  const relaxation = await follow(signal, () => get(path), hasEnded, { inBackground: true });
  const title = "Relaxing the structures first; keep this page open";
  fill(place, await progressOf(relaxation, path, title, ({ result }) => bullets(result.notes)));
  if (!hasEnded(relaxation.value)) await new Promise((resolve) => relaxation.watch(resolve, hasEnded));
  if (relaxation.value.failure) throw new Error("The structures were not relaxed.");
  const ready = await get(`/relaxed-studies/${relaxation.value.result.study}/file`);
  signal.throwIfAborted();
  return ready;
}

async function quote({ id }, signal) {
  const path = `/quotes/${id}`;
  async function estimate() {
    const { recommendation, methods } = await get(`${path}/estimate`);
    const rows = Object.entries(methods).map(([method, seconds]) => [method, duration(seconds)]);
    return [h("p.plan", recommendation), table(["Method", "CPU time"], rows, [false, true])];
  }
  return progressOf(await follow(signal, () => get(path), hasEnded), path, "Running the pilot", estimate);
}

/** A followed campaign, with a way to stop it, and at last its `outcome`. */
async function progressOf(campaign, path, title, outcome) {
  const stop = (status) => stopButton(path, status, () => {});
  return [
    campaign.trouble,
    await campaign.show((status) => !hasEnded(status) && h("div.row.spread", h("h3", title), stop(status)), hasEnded),
    await campaign.show((status) =>
      status.state === "finished" ? outcome(status) : h("div.brief", jobProgress(status)),
    ),
  ];
}
