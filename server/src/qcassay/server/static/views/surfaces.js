import { get } from "../api.js";
import { heading } from "../components/layout.js";
import { badge, empty, live } from "../components/states.js";
import { listCard, listPage } from "../components/table.js";
import { h } from "../dom.js";
import { counted, formula, moment, rounded } from "../format.js";

export async function surfacesView({ query, signal }) {
  const start = h("a.button.primary", { href: "#/surfaces/new" }, "New surface");
  return [
    heading("Surfaces", "Polynomial fits to one molecule's energies, each usable as a method.", start),
    await live(signal, () => get("/surfaces", listPage(query)), list),
  ];
}

function list(jobs) {
  if (!jobs.length) return empty("No surfaces yet", "Fit one to a file of frames, or to a study's calculations.");
  return listCard(["Surface", "State", "Molecule", "Basis", "Validation RMSE", "Started"], jobs, (job) => [
    h("a", { href: `#/surfaces/${job.id}` }, job.name),
    [badge(job.state), job.message],
    job.result && formula(job.result.formula),
    job.result && counted(job.result.terms, "term"),
    job.result?.validation && `${rounded(job.result.validation.energy_rmse_mev)} meV`,
    moment(job.created),
  ]);
}
