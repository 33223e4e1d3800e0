// One structure and one of its calculations, reached by name or through a task.

import { hrefWith } from "../address.js";
import { get } from "../api.js";
import { card, facts } from "../components/layout.js";
import { moleculeCard } from "../components/molecule.js";
import { problem } from "../components/states.js";
import { tableCard } from "../components/table.js";
import { h } from "../dom.js";
import { rounded, species, words } from "../format.js";

export async function calculationView({ path, query }) {
  const { method } = query;
  // No filter of the ranking acts here. Its unit does, and shows in the titles.
  const task = query.task && (await get(`${path}/figures/tasks/${Number(query.task)}`, { unit: query.unit, method }));
  const view = await get(`${path}/figures/structure`, { name: query.structure ?? task?.suspect, method });
  const { name, calculations } = view.structure;
  const calculation = calculations.find((each) => each.method === view.shown_method) ?? calculations[0];
  const link = (target) => hrefWith({ structure: name, ...target });
  return [
    task && taskCard(task, name),
    h("div.columns", structureCard(view), calculation && calculationCard(calculation, view)),
    h(
      "div.columns",
      task && tableCard(task.values, { link }),
      tableCard(view.energies, { link, none: "None has finished yet." }),
    ),
  ];
}

function taskCard({ name, group, terms }, current) {
  const term = ([structure, coefficient]) =>
    h(
      "span.row",
      h("span", `${coefficient < 0 ? "−" : "+"} ${Math.abs(coefficient) === 1 ? "" : rounded(Math.abs(coefficient))}`),
      h("a.button", { href: hrefWith({ structure }), "aria-current": structure === current && "true" }, structure),
    );
  return card(`Task ${name}`, h("div.row", terms.map(term)), h("p.caption", `Group: ${group}`));
}

function structureCard(view) {
  const { structure, formula } = view;
  return moleculeCard(`Structure ${structure.name}`, view, `${species({ ...structure, formula })}.`);
}

function calculationCard(
  { method, energy_hartree, multiplicity, cpu_seconds, failure, flags, provenance },
  { measures, advice },
) {
  const flagNote = ({ name, value, threshold, advice }) =>
    h(
      "div.flag",
      h("strong", words(name)),
      value != null && h("p", `${rounded(value)} against a threshold of ${rounded(threshold)}: ${measures[name]}.`),
      h("p", advice),
    );
  const plain = (value) =>
    typeof value === "object"
      ? JSON.stringify(value)
          .replace(/^\[|\]$|"/g, "")
          .replaceAll(",", ", ")
      : value;
  return card(
    `Calculation by ${method}`,
    failure && [problem(`It failed: ${failure}`), h("p.flag", advice[method])],
    flags.map(flagNote),
    facts({
      Energy: energy_hartree == null ? null : `${energy_hartree.toFixed(8).replace("-", "−")} hartree`,
      Multiplicity: multiplicity,
      "CPU time": `${rounded(cpu_seconds)} s`,
    }),
    Object.keys(provenance).length > 0 && h("h3", "Search and provenance"),
    facts(Object.fromEntries(Object.entries(provenance).map(([name, value]) => [words(name), plain(value)]))),
  );
}
