// A new study's inputs, methods and settings.

import { post } from "../api.js";
import { field, form, switcher } from "../components/controls.js";
import { card, heading } from "../components/layout.js";
import { chosenMethods, methodChooser } from "../components/method_chooser.js";
import { named, optionFields, optionGrid, withPageWords } from "../components/option_fields.js";
import { setChooser } from "../components/set_chooser.js";
import { onlyReading } from "../components/states.js";
import { fill, h } from "../dom.js";
import { optionsOf, typed } from "../options.js";
import { maySubmit } from "../session.js";
import { reviewOf } from "./review.js";

const SOURCE = "Input";
const CLUSTERS = "Hydrogen clusters";
// The fields that go with each source.
const OF_FILES = ["files", "energy_unit", "charge", "multiplicity"];
const OF_SMILES = ["conformers"];

export async function newStudyView({ signal }) {
  if (!maySubmit()) return onlyReading();
  const [options, clusterOptions, methods] = await Promise.all([
    optionsOf("POST /studies/draft", {
      // An upload's files need no naming, and the rest have controls of their own.
      ...{ reactions: null, structures: null, smiles: null, sets: null, clusters: null, methods: null },
      reference: {
        label: "Reference method",
        hint: "Such as `ccsd(t)/cbs`, `auto`, or `files` for their own energies. Not needed if the tasks have values.",
      },
      energy_unit: { choices: [["", "As the files say"], "hartree", "eV", "kcal/mol", "kJ/mol", "cm-1"] },
      optimise: { hint: "The method that relaxes the structures first, or `none`. For SMILES it is `gfn2`." },
    }),
    optionsOf("Clusters"),
    methodChooser(),
  ]);

  const review = h("div.stack");
  let reviewing = new AbortController();
  // A review is of one state of the form and its files, and ends with it.
  function endReview() {
    reviewing.abort();
    reviewing = new AbortController();
    fill(review, h("p.quiet", "Check the study to see what it holds. Nothing runs until you say so."));
  }
  endReview();

  async function check(data) {
    endReview();
    const current = AbortSignal.any([signal, reviewing.signal]);
    const draft = await post("/studies/draft", draftRequest(data, options, clusterOptions));
    const shown = await reviewOf(draft, data.getAll("files"), current);
    if (!current.aborted) fill(review, shown).scrollIntoView({ block: "nearest" });
  }
  const smiles = field(
    "Molecules or reactions",
    h("textarea", { name: "smiles", rows: 4, spellcheck: "false", required: true }),
    "One to a line, with a name after it if you like. A molecule gives the gaps between its conformers.",
  );
  const settings = options.filter(({ name }) => ![...OF_FILES, ...OF_SMILES].includes(name));
  const fields = form(
    "Check the study",
    withPageWords(options, check),
    switcher(SOURCE, {
      Files: optionGrid(named(options, OF_FILES)),
      SMILES: [smiles, optionGrid(named(options, OF_SMILES))],
      "Benchmark sets": setChooser(),
      [CLUSTERS]: optionGrid(clusterOptions),
    }),
    methods,
    optionFields(settings, { first: ["name", "reference", "solvent"] }),
  );
  fields.addEventListener("input", endReview);
  return [
    heading("New study", "Choose molecules and methods, see the cost, and submit."),
    h("div.columns.top-aligned", card("1. Molecules and methods", fields), card("2. Review and submit", review)),
  ];
}

function draftRequest(data, options, clusterOptions) {
  const request = new FormData();
  for (const name of [...options.map(({ name }) => name), "sets"])
    for (const value of data.getAll(name)) request.append(name, value);
  for (const method of chosenMethods(data)) request.append("methods", method);
  // As a file, so that a fault names its line.
  if (data.has("smiles")) request.append("files", new Blob([data.get("smiles")]), "molecules.smi");
  if (data.get(SOURCE) === CLUSTERS)
    request.set("clusters", JSON.stringify(typed(clusterOptions, Object.fromEntries(data))));
  if (!["files", "sets", "clusters"].some((name) => request.has(name)))
    throw new Error(`Choose some ${data.get(SOURCE).toLowerCase()}.`);
  return request;
}
