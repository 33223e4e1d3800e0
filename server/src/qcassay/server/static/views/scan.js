// A surface's energy along a bond, an angle or a dihedral, with its levels or another method's energies.

import { go, href } from "../address.js";
import { get, post } from "../api.js";
import { checkbox, field, form, input } from "../components/controls.js";
import { figureGrid } from "../components/figure.js";
import { card } from "../components/layout.js";
import { moleculeCard } from "../components/molecule.js";
import { empty, eventually, hasEnded, live, loading, studyProgress } from "../components/states.js";
import { fill, h } from "../dom.js";

export async function scanView({ path, query, signal }) {
  const { molecule } = await get(`${path}/figures`);
  const hint = "Their numbers: two for a bond, three for an angle, four for a dihedral.";
  const chooser = form(
    "Scan",
    (data) => go(href(`${path}/scan`, Object.fromEntries(data))),
    field("Atoms", input("atoms", { value: query.atoms, required: true, placeholder: "such as 1 2" }), hint),
    checkbox("Relax all other coordinates", "relaxed", { checked: "relaxed" in query }),
    checkbox("Show vibrational levels", "levels", { checked: "levels" in query }),
  );
  return h(
    "div.columns.wide-first.top-aligned",
    query.atoms ? result(path, query, signal) : empty("No scan yet", "Choose its atoms by their numbers in the model."),
    h("div.stack", card("What to scan", chooser), moleculeCard("Lowest frame", { molecule })),
  );
}

function result(path, query, signal) {
  const scan = { atoms: (query.atoms.match(/\d+/g) ?? []).map(Number), relaxed: "relaxed" in query };
  const drawn = (route, more) =>
    post(`${path}/${route}`, { ...scan, ...more }).then(({ figures }) => figureGrid(figures));
  const shown = h("div", eventually(drawn("levels" in query ? "levels" : "scan"), loading("Scanning…")));

  // This starts calculations, so it takes a click, and is no part of the address.
  async function compare(data) {
    const method = data.get("method").trim();
    const { reference } = await post(`${path}/reference-scan`, { ...scan, method });
    const draw = (study) =>
      hasEnded(study)
        ? eventually(drawn("reference-scan", { method }))
        : card(`Computing ${method}`, studyProgress(study));
    fill(shown, await live(signal, () => get(`/studies/${reference.study}`), draw, hasEnded));
  }
  const method = field(
    "Method",
    input("method", { required: true }),
    "The workers compute it at each point of the scan.",
  );
  return h("div.stack", shown, card("Check it against a method", form("Compare", compare, method)));
}
