// The options of a ranking. They stay in the address from one of its views to the next, and show wherever they act.

import { go, here, href, omit } from "../address.js";
import { download } from "../api.js";
import { h } from "../dom.js";
import { action, onEdit } from "./controls.js";
import { foldedOptions, named, optionField } from "./option_fields.js";

// These say what one view shows. All the rest of the query belongs to the ranking.
const OF_A_VIEW = ["method", "in_group", "panel", "offset", "task", "structure", "show", "fit"];
const BUDGET = ["budget_cpu_seconds", "budget_tasks"];
const FIRST = ["criterion", "epsilon", "want", "failures", "drop_flags"];

/** What is kept from view to view. */
export const kept = (query) => omit(query, ...OF_A_VIEW);

export const withBudget = (query) => omit(kept(query), "partial");

/** A budget makes a plan, which only the answer shows. In a race it limits the ranking itself. */
export const rankingQuery = (query) => (query.race ? withBudget(query) : omit(withBudget(query), ...BUDGET));

/** For `optionsOf`. The budget has a control of its own. */
export const rankingAdjustments = (query) => ({
  criterion: {
    label: "Success is",
    choices: { "": "A small error", order: "The right order", screen: "A hit in a screen" },
  },
  epsilon: { label: `Tolerance (${query.unit ?? "kcal/mol"})`, placeholder: "1 kcal/mol" },
  want: { placeholder: "such as 0.9" },
  failures: { choices: { "": "Count as misses", drop: "Drop their tasks", count: "Count in the score too" } },
  drop_flags: { label: "Flagged tasks", hint: null, choices: { "": "Keep them", any: "Leave them out" } },
  rank_by: { choices: { "": "Chance", score: "The paper's score" } },
  penalty: { choices: { "": "TIC", aic: "AIC" } },
  unit: { choices: [["", "kcal/mol"], "kJ/mol", "eV", "meV", "hartree", "cm-1"] },
  budget_tasks: null,
  budget_cpu_seconds: query.race ? {} : null,
});

/** The method or the group that a view was showing may not outlive a change of the ranking, so they are let go. */
export const rankingAddress = (changes) => href(here().path, { ...kept(here().query), ...changes });

export function rankingControls(options, query) {
  const first = named(options, FIRST).map((option) => optionField({ ...option, hint: null }, query[option.name]));
  const rest = options.filter(({ name }) => !FIRST.includes(name));
  // These never take a method or a group out of the ranking.
  const stays = (name) =>
    ["epsilon", "want", "unit"].includes(name) && { method: query.method, in_group: query.in_group };
  return onEdit([h("div.filters", first), foldedOptions("More options", rest, query)], (name, text) =>
    go(rankingAddress({ ...stays(name), [name]: text })),
  );
}

export const reportButton = (path, name) =>
  action("Download report", () => download(`${path}/report`, withBudget(here().query), `${name}.html`));
