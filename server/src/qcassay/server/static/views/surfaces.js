import { filters } from "../components/controls.js";
import { heading } from "../components/layout.js";
import { liveList, searchField } from "../components/lists.js";
import { empty, stateBadge } from "../components/states.js";
import { h } from "../dom.js";
import { counted, formula, rounded } from "../format.js";
import { maySubmit } from "../session.js";

export async function surfacesView({ query, signal }) {
  const start = maySubmit() && h("a.button.primary", { href: "#/surfaces/new" }, "New surface");
  const columns = {
    State: (job) => [stateBadge(job), job.message],
    Molecule: ({ result }) => result && formula(result.formula, result.charge),
    Basis: ({ result }) => result && counted(result.terms, "term"),
    "Validation RMSE": ({ result }) => result?.validation && `${rounded(result.validation.energy_rmse_mev)} meV`,
  };
  const none = empty("No surfaces yet", "Fit one to a file of frames, or to a study's calculations.");
  return [
    heading("Surfaces", "Polynomial fits to one molecule's energies, each usable as a method.", start),
    filters(searchField(query)),
    await liveList("/surfaces", { query, signal, title: "Surface", columns, none }),
  ];
}
