// The answer of a study or a table.

import { get } from "../api.js";
import { budgetCard } from "../components/budget.js";
import { figureCard } from "../components/figure.js";
import { bullets, card, facts } from "../components/layout.js";
import { rankingOptions } from "../components/ranking_options.js";
import { tableCard } from "../components/table.js";
import { h } from "../dom.js";

export async function answerView({ path, query, signal, link, isRace }) {
  const answer = await get(`${path}/figures/answer`, rankingOptions(query));
  const toErrors = (target) => link("/errors", target);
  const grounds = [...answer.evidence, ...answer.remarks];
  return [
    h(
      "section.answer",
      { "aria-label": "Recommendation" },
      h("p", answer.recommendation),
      facts(answer.headline, "tiles"),
    ),
    answer.cautions.map((caution) => h("p.flag", caution)),
    h(
      "div.columns.wide-first",
      answer.costs &&
        (isRace ? figureCard(answer.costs.figure, toErrors) : budgetCard(answer.costs, toErrors, { path, query, signal })),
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
