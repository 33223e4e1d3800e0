// A new surface: fitted to a file or to a study, or one that was fitted elsewhere.

import { go } from "../address.js";
import { post } from "../api.js";
import { select, switcher } from "../components/controls.js";
import { heading } from "../components/layout.js";
import { picker } from "../components/lists.js";
import { requestForm } from "../components/option_fields.js";
import { onlyReading } from "../components/states.js";
import { fill, h } from "../dom.js";
import { optionsOf } from "../options.js";
import { maySubmit } from "../session.js";

const AS_STATED = ["", "As the file has it"];
const ENERGY_UNITS = { choices: [AS_STATED, "hartree", "eV", "meV", "kcal/mol", "kJ/mol", "cm-1"] };
const BASE = { hint: "Fit only a correction to this method, or to a surface named as `pip:ID`." };

export async function newSurfaceView({ query }) {
  if (!maySubmit()) return onlyReading();
  const [fromFile, fromStudy, imported] = await Promise.all([fileForm(), studyForm(query.study), importForm()]);
  const panels = { "From a file": fromFile, "From a study": fromStudy, "Fitted elsewhere": imported };
  return [
    heading("New surface", "The symmetry and the basis are chosen from the data, unless you give them."),
    h("section.card", switcher("Data", panels, query.study ? "From a study" : undefined)),
  ];
}

const start = (path) => async (body) => go(`#/surfaces/${(await post(path, body)).id}`);

async function fileForm() {
  const options = await optionsOf("POST /surfaces", {
    file: { label: "Frames" },
    energy_unit: { ...ENERGY_UNITS, hint: "Also that of the derivatives." },
    derivative_energy_unit: ENERGY_UNITS,
    charge: { hint: "An ion needs it, unless the file gives it." },
    base: BASE,
  });
  const first = ["name", "charge", "multiplicity", "energy_unit", "length_unit", "derivatives"];
  return requestForm("Fit to the file", options, start("/surfaces"), { first });
}

async function studyForm(chosen) {
  const method = select("method", []);
  const study = await picker("study", "/studies", {
    chosen,
    none: "Choose…",
    query: { campaigns: false },
    suits: ({ state }) => state === "finished" || state === "cancelled",
    onPick(picked) {
      fill(method, [...select("method", picked?.methods ?? []).children]);
      if (picked?.reference) method.value = picked.reference;
    },
  });
  study[0].required = true;
  const options = await optionsOf("POST /surfaces/from-study", {
    study: { control: () => study, hint: "Its structures must all be one molecule." },
    method: { control: () => method },
    base: BASE,
  });
  return requestForm("Fit to the study", options, start("/surfaces/from-study"), { first: ["name"] });
}

async function importForm() {
  const options = await optionsOf("POST /surfaces/import", { file: { label: "Surface file" } });
  return requestForm("Upload the surface", options, start("/surfaces/import"), { first: ["name"] });
}
