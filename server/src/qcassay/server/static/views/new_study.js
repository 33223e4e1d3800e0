import { go, withQuery } from "../address.js";
import { get, post } from "../api.js";
import { action, checkbox, field, form, input, number } from "../components/controls.js";
import { bullets, card, facts, heading } from "../components/layout.js";
import { eventually, hasEnded, jobProgress, live, studyProgress } from "../components/states.js";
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
    if (data.has("smiles")) data.append("files", new Blob([data.get("smiles")]), "molecules.smi");
    data.delete("smiles");
    if (!data.has("files")) throw new Error("Choose files, or type some SMILES.");
    fill(review, reviewOf(await post("/studies/draft", data), signal)).scrollIntoView({ block: "nearest" });
  }
  const files = form(
    "Check the files",
    check,
    field(
      "Files",
      input("files", { type: "file", multiple: true }),
      "A study file (TOML), a reaction table with its species, structure files or outputs; loose or zipped. " +
        "What you give below replaces what a study file says.",
    ),
    field(
      "SMILES",
      h("textarea", { name: "smiles", rows: 3, spellcheck: "false" }),
      "One to a line. A molecule gives the gaps between its conformers, and a reaction its energy.",
    ),
    field("Name", input("name", { maxlength: 200 })),
    h(
      "fieldset",
      h("legend", "Methods, or none to have them chosen"),
      COMMON_METHODS.map((value) => checkbox(value, "methods", { value })),
    ),
    field("Other methods", input("others"), "Any functional and basis, such as r2scan/def2-tzvp, or pip:<surface id>."),
    field("Reference method", input("reference"), "Such as ccsd(t)/def2-tzvp. Not needed if the tasks have values."),
    field("Solvent", input("solvent"), "Such as water. With none, the molecules are in vacuum."),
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
  const want = number("want", { min: 0.001, max: 0.9999, placeholder: "such as 0.8" });
  const send = async (path) => post(path, await relaxed(submission, quoted, signal));
  const submit = async () => go(`#/studies/${(await send("/studies")).id}`);
  const race = async () => go(`#/races/${(await send(withQuery("/races", { want: want.value }))).id}`);
  const startQuote = async () => fill(quoted, await quote(await send("/quotes"), signal));
  return [
    facts({
      Name: submission.name,
      Structures: submission.clusters ? "random hydrogen clusters" : count(submission.structures.length),
      Tasks: submission.clusters ? null : count(submission.tasks?.length ?? 0),
      Methods: submission.methods?.join(", ") ?? "a ladder from force field to hybrid",
      Solvent: submission.solvent,
      "Relaxed with": submission.optimise,
      Reference: referenceOf(submission),
    }),
    bullets(notes),
    quoted,
    field("Wanted chance", want, "With one, a race looks for the cheapest method that reaches it, and not the best."),
    h("div.row", action("Submit study", submit, "primary"), action("Race", race), action("Quote the cost", startQuote)),
    h(
      "p.caption",
      "A race stops as soon as the answer is known. A quote runs a few of the structures first, which the study reuses.",
    ),
  ];
}

function referenceOf({ reference, tasks }) {
  if (reference && reference !== "auto") return reference;
  if (reference || tasks?.some((task) => task.reference_kcal_mol == null)) return "the best that fits the budget";
  return tasks ? "the tasks' own values" : null;
}

/** The study as it can be run. While the workers relax its structures, `place` shows how far they are. */
async function relaxed(submission, place, signal) {
  if (!submission.optimise) return submission;
  const { id } = await post("/relaxations", submission);
  const ended = Promise.withResolvers();
  function draw(status) {
    if (hasEnded(status)) ended.resolve(status);
    return status.state === "finished" ? bullets(status.result.notes) : jobProgress(status);
  }
  fill(place, await live(signal, () => get(`/relaxations/${id}`), draw, hasEnded));
  const { result, failure } = await ended.promise;
  if (failure) throw new Error("The structures could not be relaxed.");
  return get(`/relaxed-studies/${result.study}/file`);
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
