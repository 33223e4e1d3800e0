// The answer of a study or a table.

import { hrefWith } from "../address.js";
import { get } from "../api.js";
import { budgetCard, NO_BUDGET } from "../components/budget.js";
import { figureCard } from "../components/figure.js";
import { bullets, card, facts } from "../components/layout.js";
import { rankingQuery } from "../components/ranking_options.js";
import { cautions } from "../components/states.js";
import { tableCard } from "../components/table.js";
import { h } from "../dom.js";

/** `link` gives the address of another of its views. `evidence` goes between the recommendation and the figures. */
export async function answerView({ path, query, signal, link, isRace, evidence }) {
  const answer = await get(`${path}/figures/answer`, rankingQuery(query));
  // With no costs there is no control for a budget, so none may stay in force.
  if (!answer.costs && !isRace && query.budget_cpu_seconds && !signal.aborted) location.replace(hrefWith(NO_BUDGET));
  const toErrors = (target) => link("/errors", target);
  const grounds = [...answer.evidence, ...answer.remarks];
  return [
    h(
      "section.answer",
      { "aria-label": "Recommendation" },
      h("p", answer.recommendation),
      facts(answer.headline, "tiles"),
    ),
    cautions(answer.cautions),
    evidence,
    h(
      "div.columns.wide-first",
      answer.costs &&
        (isRace
          ? figureCard(answer.costs.figure, toErrors)
          : budgetCard(answer.costs, toErrors, { path, query, signal })),
      figureCard(answer.chances, toErrors),
    ),
    tableCard(answer.ranking, { link: toErrors }),
    grounds.length > 0 && card("What the answer rests on", bullets(grounds)),
    h(
      "details.folded",
      { open: query.rank_by === "score" },
      h("summary", "The paper's measure, and notes on its penalty"),
      h("div.stack", tableCard(answer.scores, { link: toErrors }), bullets(answer.details)),
    ),
  ];
}
