import { download, get } from "../api.js";
import { action } from "../components/controls.js";
import { figureGrid } from "../components/figure.js";
import { bullets, card, facts, heading, tabs } from "../components/layout.js";
import { moleculeCard } from "../components/molecule.js";
import { badge, eventually, hasEnded, jobProgress, live } from "../components/states.js";
import { tableCard } from "../components/table.js";
import { h } from "../dom.js";
import { count, formula, rounded } from "../format.js";
import { scanView } from "./scan.js";

export async function surfaceView({ id, tab, query, signal }) {
  const path = `/surfaces/${id}`;
  const view = tab === "frequencies" ? frequenciesView : tab === "scan" ? scanView : fitView;
  function draw(job) {
    if (job.state !== "finished") return [heading(job.name, badge(job.state)), h("section.card", jobProgress(job))];
    return [
      heading(
        job.name,
        [badge(job.state), h("span", "In a study, it is the method ", h("code", `pip:${id}`))],
        action("Export as C", () => download(`${path}/export`, {}, `${job.name}.c`)),
        action("Download surface", () => download(`${path}/file`, {}, `${job.name}.pip`), "primary"),
      ),
      tabs({ Fit: `#${path}`, Frequencies: `#${path}/frequencies`, Scan: `#${path}/scan` }),
      eventually(view({ path, summary: job.result, query, signal })),
    ];
  }
  return live(signal, () => get(path), draw, hasEnded);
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
