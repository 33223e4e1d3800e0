// A surface's energy along a bond, an angle or a dihedral, with its levels and another method's energies.

import { go, href, hrefWith } from "../address.js";
import { get, post } from "../api.js";
import { field, form, input } from "../components/controls.js";
import { figureCard } from "../components/figure.js";
import { card } from "../components/layout.js";
import { follow } from "../components/live.js";
import { moleculeCard } from "../components/molecule.js";
import { requestForm, withPageWords } from "../components/option_fields.js";
import {
  cautions,
  empty,
  eventually,
  hasEnded,
  loading,
  problem,
  stateBadge,
  studyProgress,
} from "../components/states.js";
import { steeringButtons } from "../components/steering.js";
import { tableCard } from "../components/table.js";
import { h } from "../dom.js";
import { species } from "../format.js";
import { optionsOf, typed } from "../options.js";
import { maySubmit } from "../session.js";

// A comparison outlives a change of these.
const KEEP_THE_GEOMETRIES = ["levels", "count"];

export async function scanView({ path, surface, query, signal }) {
  const [{ molecule }, options] = await Promise.all([
    get(`${path}/figures`),
    optionsOf("POST /surfaces/{}/figures/scan", {
      study: null,
      atoms: { placeholder: "such as 1 2", hint: "Two for a bond, three for an angle, four for a dihedral." },
      count: { label: "Number of levels" },
      isotopes: { hint: "By element, or by the atom's number." },
    }),
  ]);
  function scan(body, texts) {
    const isKept = ({ name }) => KEEP_THE_GEOMETRIES.includes(name) || (texts[name] ?? "") === (query[name] ?? "");
    go(href(`${path}/scan`, { ...texts, study: options.every(isKept) ? query.study : null }));
  }
  const chooser = requestForm("Scan", options, scan, { first: ["relaxed", "levels"], texts: query });
  const shown = query.atoms
    ? eventually(withPageWords(options, result)({ path, surface, query, signal }, options), loading("Scanning…"))
    : empty("No scan yet", "Choose its atoms by their numbers in the model.");
  return h(
    "div.columns.wide-first.top-aligned",
    shown,
    h("div.stack", card("What to scan", chooser), moleculeCard("Lowest frame", { molecule })),
  );
}

async function result({ path, surface, query, signal }, options) {
  const { study, lost } = query.study ? await followStudy(query.study, signal) : {};
  // Where the address leaves it open, the server chooses whether to relax, and a comparison must do the same.
  const chosen = { ...query };
  const [comparison, progress] = await Promise.all([
    maySubmit() && comparisonForm(path, surface, chosen),
    study && progressOf(study),
  ]);
  const check =
    (comparison || query.study) &&
    card(
      "Check it against a method",
      lost && problem(`The comparison is lost: ${lost.message}.`),
      progress,
      comparison,
    );

  // Showing a scan starts no calculation, so a comparison that was cancelled stays so.
  async function draw() {
    const view = await post(`${path}/figures/scan`, { ...typed(options, query), study: study?.value.id });
    chosen.relaxed = String(view.relaxed);
    return [
      cautions(view.cautions),
      figureCard(view.figure, null, view.agreement && h("p.plan", view.agreement)),
      check,
      view.levels && tableCard(view.levels),
      h("details.folded", h("summary", "The numbers of the scan"), tableCard(view.points)),
    ];
  }
  return study ? study.show(draw, hasEnded) : draw();
}

function followStudy(id, signal) {
  const load = () => get(`/studies/${encodeURIComponent(id)}`);
  return follow(signal, load, ({ state }) => state === "finished").then(
    (study) => ({ study }),
    (lost) => ({ lost }),
  );
}

async function progressOf(study) {
  const path = `/studies/${study.value.id}`;
  const title = (status) =>
    h(
      "div.row.spread",
      h(
        "span",
        stateBadge(status),
        h("a", { href: `#${path}/calculations` }, `The calculations by ${status.methods[0]}`),
      ),
      h("span.row", steeringButtons(path, status)),
    );
  return [study.trouble, await study.show(title, ({ state }) => state), await study.show(studyProgress)];
}

async function comparisonForm(path, surface, query) {
  const options = await optionsOf("POST /surfaces/{}/reference-scan");
  async function compare(data) {
    const { reference } = await post(
      `${path}/reference-scan`,
      typed(options, { ...query, method: data.get("method").trim() }),
    );
    go(hrefWith({ study: reference.study }));
  }
  const hint = `The workers compute each point of the scan as ${species(surface.result)}.`;
  return form(
    "Compare",
    compare,
    field("Method", input("method", { required: true, placeholder: "such as gfn2" }), hint),
  );
}
