import { download, get } from "../api.js";
import { action } from "../components/controls.js";
import { figureGrid } from "../components/figure.js";
import { bullets, card, facts, heading } from "../components/layout.js";
import { badge, eventually, hasEnded, jobProgress, live } from "../components/states.js";
import { tableCard } from "../components/table.js";
import { h } from "../dom.js";
import { count, rounded } from "../format.js";

export async function surfaceView({ id, signal }) {
  const path = `/surfaces/${id}`;
  function draw(job) {
    if (job.state !== "finished") return [heading(job.name, badge(job.state)), h("section.card", jobProgress(job))];
    const saveFile = action("Download surface", () => download(`${path}/file`, {}, `${job.name}.pip`), "primary");
    return [
      heading(job.name, [badge(job.state), h("span", "In a study, it is the method ", h("code", `pip:${id}`))], saveFile),
      eventually(fitView(path, job.result)),
    ];
  }
  return live(signal, () => get(path), draw, hasEnded);
}

async function fitView(path, summary) {
  const { errors, figures } = await get(`${path}/figures`);
  const headline = {
    Molecule: summary.formula,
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
