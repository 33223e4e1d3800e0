import { go } from "../address.js";
import { get, post } from "../api.js";
import { action, checkbox, field, form, input } from "../components/controls.js";
import { bullets, card, facts, heading } from "../components/layout.js";
import { eventually, hasEnded, live, studyProgress } from "../components/states.js";
import { table } from "../components/table.js";
import { fill, h } from "../dom.js";
import { count, duration } from "../format.js";

const COMMON_METHODS = [
  ...["am1", "pm7", "gfn1", "gfn2"],
  ...["hf", "pbe", "b3lyp", "wb97m-v", "mp2", "ccsd(t)"].map((level) => `${level}/def2-svp`),
];
// A comma within brackets, as in 6-31g(d,p), does not end a name.
const METHOD_NAME = /(?:\([^)]*\)|[^\s,;])+/g;

export async function newStudyView({ signal }) {
  const unchecked = () => h("p.quiet", "Check the files to see what they hold. Nothing runs until you say so.");
  const review = h("div.stack", unchecked());

  async function check(data) {
    for (const method of data.get("others")?.match(METHOD_NAME) ?? []) data.append("methods", method);
    data.delete("others");
    fill(review, reviewOf(await post("/studies/draft", data), signal)).scrollIntoView({ block: "nearest" });
  }
  const files = form(
    "Check the files",
    check,
    field(
      "Files",
      input("files", { type: "file", multiple: true, required: true }),
      "A study file (TOML), a reaction table with its species, or structure files; loose or zipped. " +
        "What you give below replaces what a study file says.",
    ),
    field("Name", input("name", { maxlength: 200 })),
    h(
      "fieldset",
      h("legend", "Methods"),
      COMMON_METHODS.map((value) => checkbox(value, "methods", { value })),
    ),
    field("Other methods", input("others"), "Any functional and basis, such as r2scan/def2-tzvp, or pip:<surface id>."),
    field("Reference method", input("reference"), "Such as ccsd(t)/def2-tzvp. Not needed if the tasks have values."),
  );
  // What was checked must be what is submitted.
  files.addEventListener("input", () => fill(review, unchecked()));
  return [
    heading("New study", "Choose files and methods, see the cost, and submit."),
    h("div.columns", card("1. Files and methods", files), card("2. Review and submit", review)),
  ];
}

function reviewOf({ submission, notes }, signal) {
  const quoted = h("div");
  const submit = async () => go(`#/studies/${(await post("/studies", submission)).id}`);
  const startQuote = async () => fill(quoted, await quote(await post("/quotes", submission), signal));
  return [
    facts({
      Name: submission.name,
      Structures: submission.clusters ? "random hydrogen clusters" : count(submission.structures.length),
      Tasks: submission.clusters ? null : count(submission.tasks?.length ?? 0),
      Methods: submission.methods.join(", "),
      Reference: submission.reference ?? (submission.tasks ? "the tasks' own values" : null),
    }),
    bullets(notes),
    quoted,
    h("div.row", action("Submit study", submit, "primary"), action("Quote the cost", startQuote)),
    h("p.caption", "A quote runs a few of the structures first. The study then reuses those calculations."),
  ];
}

function quote(job, signal) {
  async function estimate() {
    const { recommendation, methods } = await get(`/quotes/${job.id}/estimate`);
    const rows = Object.entries(methods).map(([method, seconds]) => [method, duration(seconds)]);
    return [h("p.plan", recommendation), table(["Method", "CPU time"], rows, [false, true])];
  }
  const draw = (pilot) =>
    hasEnded(pilot) ? eventually(estimate()) : [h("h3", "Running the pilot"), studyProgress(pilot)];
  return live(signal, () => get(`/studies/${job.result.pilot_study}`), draw, hasEnded);
}
