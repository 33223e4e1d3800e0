import { redraw } from "../address.js";
import { download, get } from "../api.js";
import { action } from "../components/controls.js";
import { figureGrid } from "../components/figure.js";
import { bullets, card, facts, heading, tabs } from "../components/layout.js";
import { moleculeCard } from "../components/molecule.js";
import { badge, hasEnded, jobProgress, live } from "../components/states.js";
import { tableCard } from "../components/table.js";
import { h } from "../dom.js";
import { count, formula, rounded } from "../format.js";
import { scanView } from "./scan.js";

export async function surfaceView({ id, tab, query, signal, slowly }) {
  const path = `/surfaces/${id}`;
  const job = await get(path);
  if (job.state !== "finished") return live(signal, () => get(path), unfinished, hasEnded);
  const view = tab === "frequencies" ? frequenciesView : tab === "scan" ? scanView : fitView;
  return [
    heading(
      job.name,
      [badge(job.state), h("span", "In a study, it is the method ", h("code", `pip:${id}`))],
      action("Export as C", () => download(`${path}/export`, {}, `${job.name}.c`)),
      action("Download surface", () => download(`${path}/file`, {}, `${job.name}.pip`), "primary"),
    ),
    tabs({ Fit: `#${path}`, Frequencies: `#${path}/frequencies`, Scan: `#${path}/scan` }),
    await slowly(view({ path, summary: job.result, query, signal })),
  ];
}

function unfinished(job) {
  if (job.state === "finished") redraw();
  return [heading(job.name, badge(job.state)), h("section.card", jobProgress(job))];
}

async function frequenciesView({ path }) {
  const minimum = await get(`${path}/figures/minimum`);
  return h("div.columns.top-aligned", moleculeCard("Minimum", minimum), tableCard(minimum.frequencies));
}

async function fitView({ path, summary }) {
  const { errors, figures } = await get(`${path}/figures`);
  const headline = {
    Molecule: formula(summary.formula),
    Terms: count(summary.terms),
    "Validation RMSE": summary.validation && `${rounded(summary.validation.energy_rmse_mev)} meV`,
    "Energies covered": `${rounded(summary.energy_span_cm1)} cm⁻¹`,
  };
  return [
    h("section.card", facts(headline, "tiles")),
    figureGrid(figures),
    tableCard(errors),
    card("How it was fitted", bullets(summary.choices)),
  ];
}
