// What all of a surface's views share, and the views of its fit and of its minimum.

import { redraw } from "../address.js";
import { download, get } from "../api.js";
import { action } from "../components/controls.js";
import { figureGrid } from "../components/figure.js";
import { bullets, card, facts, heading, tabs } from "../components/layout.js";
import { follow } from "../components/live.js";
import { manageMenu, ownership, stopButton } from "../components/manage.js";
import { moleculeCard } from "../components/molecule.js";
import { cautions, hasEnded, jobProgress, stateBadge } from "../components/states.js";
import { tableCard } from "../components/table.js";
import { h } from "../dom.js";
import { count, formula, rounded, species } from "../format.js";
import { inPageWords, optionsOf } from "../options.js";
import { scanView } from "./scan.js";
import { spectrumView } from "./spectrum.js";

// Each tab's label, its address after the surface's, and its view.
const TABS = [
  ["Fit", "", fitView],
  ["Frequencies", "/frequencies", frequenciesView],
  ["Spectrum", "/spectrum", spectrumView],
  ["Scan", "/scan", scanView],
];

export async function surfaceView({ id, tab, query, signal, slowly }) {
  const path = `/surfaces/${id}`;
  const [job, options] = await Promise.all([follow(signal, () => get(path), hasEnded), optionsOf("POST /surfaces")]);
  const surface = job.value;
  job.watch(redraw, hasEnded);
  const top = await job.show(
    (value) => header(path, value),
    ({ state }) => state,
  );
  if (surface.state !== "finished") {
    const progress = (value) =>
      jobProgress({ ...value, failure: value.failure && inPageWords(value.failure, options) });
    return [top, job.trouble, h("section.card", await job.show(progress)), await sourceCard(surface, options)];
  }
  const view = TABS.find(([, to]) => to === (tab ? `/${tab}` : ""))?.[2];
  if (!view) throw new Error(`A surface has no view named ${tab}.`);
  return [
    top,
    tabs(Object.fromEntries(TABS.map(([label, to]) => [label, `#${path}${to}`]))),
    await slowly(view({ path, surface, options, query, signal })),
  ];
}

function header(path, surface) {
  const { id, name, result, state } = surface;
  const about = [result && species(result), ownership(surface)].filter(Boolean).join(" · ");
  return heading(
    name,
    [stateBadge(surface), about, state === "finished" && [" · in a study, it is ", h("code", `pip:${id}`)]],
    stopButton(`/jobs/${id}`, surface),
    state === "finished" && action("Download surface", () => download(`${path}/file`, {}, `${name}.pip`), "primary"),
    manageMenu(
      path,
      surface,
      { after: "#/surfaces", lost: "Studies that use it as a method go on." },
      state === "finished" && action("Export as C", () => download(`${path}/export`, {}, `${name}.c`)),
    ),
  );
}

async function frequenciesView({ path }) {
  const minimum = await get(`${path}/figures/minimum`);
  return h("div.columns.top-aligned", moleculeCard("Minimum", minimum), tableCard(minimum.frequencies));
}

async function fitView({ path, surface, options }) {
  const [{ errors, figures, doubts }, source] = await Promise.all([
    get(`${path}/figures`),
    sourceCard(surface, options),
  ]);
  const summary = surface.result;
  const headline = {
    Molecule: formula(summary.formula, summary.charge),
    Terms: count(summary.terms),
    "Validation RMSE": summary.validation && `${rounded(summary.validation.energy_rmse_mev)} meV`,
    "Energies covered": `${rounded(summary.energy_span_cm1)} cm⁻¹`,
  };
  const inWords = (lines) => lines.map((line) => inPageWords(line, options));
  const choices = summary.choices.filter((line) => !doubts.includes(line));
  return [
    cautions(inWords(doubts)),
    h("section.card", facts(headline, "tiles")),
    figureGrid(figures),
    tableCard(errors),
    h("div.columns", source, card("How it was fitted", bullets(inWords(choices)))),
  ];
}

async function sourceCard({ options: asked, result }, options) {
  const { study, method, fit, conventions } = asked;
  const studyLink = ({ name }) => h("a", { href: `#/studies/${study}/calculations` }, name);
  const given = { ...conventions, ...fit };
  const changed = options.filter(({ name, schema }) => given[name] != null && given[name] !== schema.default);
  const frames = result?.training;
  return card(
    "What it was fitted to",
    facts({
      File: asked.file,
      Study: study && (await get(`/studies/${study}`).then(studyLink, () => "one that is deleted or private")),
      Origin: fit ? null : "a learning loop, or a fit made elsewhere",
      Method: method,
      Frames: frames && `${count(frames.frames)}, of which ${count(frames.gradient_frames)} have gradients`,
      ...Object.fromEntries(changed.map(({ name, label }) => [label, String(given[name])])),
    }),
  );
}
