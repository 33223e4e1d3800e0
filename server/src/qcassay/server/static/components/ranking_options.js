// The options of a ranking, which stay in the address from one of its views to the next.

import { here, pick } from "../address.js";
import { download } from "../api.js";
import { action, field, filters, number, select } from "./controls.js";

const OPTIONS = [
  ...["epsilon", "unit", "criterion", "error_model", "failures", "drop_flags", "methods"],
  ...["reference", "group", "bound", "weight", "relative", "negate", "costs", "cost_names"],
];

export const rankingOptions = (query) => pick(query, ...OPTIONS);

export const withBudget = (query) => pick(query, ...OPTIONS, "budget_cpu_seconds", "budget_tasks");

export function rankingControls(query, ...more) {
  const criteria = { "": "A small error", order: "The right order", screen: "A hit in a screen" };
  const models = { "": "Normal", laplace: "Laplace", student: "Student", auto: "Best fit" };
  const failures = { "": "Drop their tasks, if few", drop: "Drop their tasks", count: "Count as failures" };
  const tolerance = number("epsilon", { value: query.epsilon, min: 1e-12, placeholder: "1 kcal/mol" });
  return filters(
    field("Success is", select("criterion", criteria, query.criterion)),
    field(`Tolerance (${query.unit ?? "kcal/mol"})`, tolerance),
    field("Shape of the errors", select("error_model", models, query.error_model)),
    field("Missing values", select("failures", failures, query.failures)),
    more,
  );
}

export const reportButton = (path, name) =>
  action("Download report", () => download(`${path}/report`, withBudget(here().query), `${name}.html`));
