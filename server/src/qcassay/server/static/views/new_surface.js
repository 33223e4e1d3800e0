import { go } from "../address.js";
import { get, post } from "../api.js";
import { field, filters, form, input, number, select } from "../components/controls.js";
import { card, heading } from "../components/layout.js";
import { h } from "../dom.js";

export async function newSurfaceView({ query }) {
  const studies = (await get("/studies")).filter((study) => study.state === "finished");
  return [
    heading("New surface", "The symmetry and the basis are chosen from the data, unless you give them."),
    h("div.columns", card("From a file", fromFile()), card("From a study", fromStudy(studies, query))),
  ];
}

const open = (job) => go(`#/surfaces/${job.id}`);

function fromFile() {
  const asStated = ["", "As the file has it"];
  return form(
    "Fit to the file",
    async (data) => open(await post("/surfaces", data)),
    field(
      "Frames",
      input("file", { type: "file", required: true }),
      "Extended XYZ, Bowman points (also zipped), or rMD17 npz.",
    ),
    h(
      "div.filters",
      field("Energy unit", select("energy_unit", [asStated, "hartree", "eV", "kcal/mol", "kJ/mol", "cm-1"])),
      field("Derivatives", select("derivatives", [asStated, "forces", "gradients", "none"])),
    ),
    fitFields(),
  );
}

function fromStudy(studies, query) {
  const study = studies.find(({ id }) => id === query.study) ?? studies[0];
  if (!study) return h("p.quiet", "No study has finished yet.");
  const chosen = select(
    "study",
    studies.map(({ id, name }) => [id, name]),
    study.id,
  );
  return form(
    "Fit to the study",
    async (data) => open(await post("/surfaces/from-study", Object.fromEntries(data))),
    filters(field("Study", chosen, "Its structures must all be one molecule.")),
    field("Method", select("method", study.methods, study.reference)),
    fitFields(),
  );
}

const fitFields = () => [
  field("Name", input("name", { maxlength: 200 })),
  h(
    "details",
    h("summary", "Choose the basis"),
    h(
      "div.filters",
      field("Prior", input("prior", { placeholder: "gfn2, or none" })),
      field("Base", input("base", { placeholder: "a method, or pip:ID" })),
      field("Symmetry", input("symmetry", { placeholder: "such as 3 2 1 1" })),
      field("Order", number("order", { min: 1, step: 1 })),
      field("Terms", number("terms", { min: 2, step: 1 })),
    ),
  ),
];
