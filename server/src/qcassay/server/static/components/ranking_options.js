// The options of a ranking, which stay in the address from one of its views to the next.

import { here, pick } from "../address.js";
import { download } from "../api.js";
import { action, field, filters, number, select } from "./controls.js";

const OPTIONS = [
  ...["epsilon", "unit", "criterion", "want", "rank_by", "error_model", "failures", "drop_flags", "methods"],
  ...["reference", "group", "bound", "weight", "relative", "negate", "costs", "cost_names", "race", "seed"],
];

export const rankingOptions = (query) => pick(query, ...OPTIONS);

export const withBudget = (query) => pick(query, ...OPTIONS, "budget_cpu_seconds", "budget_tasks");

export function rankingControls(query, ...more) {
  const criteria = { "": "A small error", order: "The right order", screen: "A hit in a screen" };
  const models = { "": "Normal", laplace: "Laplace", student: "Student", auto: "Best fit" };
  const failures = { "": "Count as misses", drop: "Drop their tasks", count: "Count in the score too" };
  const tolerance = number("epsilon", { value: query.epsilon, min: 1e-12, placeholder: "1 kcal/mol" });
  const want = number("want", { value: query.want, min: 0.001, max: 0.9999, placeholder: "such as 0.9" });
  const orders = { "": "Chance", score: "The paper's score" };
  return filters(
    field("Success is", select("criterion", criteria, query.criterion)),
    field(`Tolerance (${query.unit ?? "kcal/mol"})`, tolerance),
    field("Wanted chance", want),
    field("Missing values", select("failures", failures, query.failures)),
    more,
    field("Rank by", select("rank_by", orders, query.rank_by)),
    (query.rank_by || query.error_model) &&
      field("Shape of the errors", select("error_model", models, query.error_model)),
  );
}

export const reportButton = (path, name) =>
  action("Download report", () => download(`${path}/report`, withBudget(here().query), `${name}.html`));
