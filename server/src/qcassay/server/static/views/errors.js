// The errors of a study or a table.

import { pick } from "../address.js";
import { get } from "../api.js";
import { field, filters, select } from "../components/controls.js";
import { figureGrid } from "../components/figure.js";
import { pager } from "../components/layout.js";
import { rankingQuery } from "../components/ranking_options.js";
import { MOST_CSV_ROWS, PAGE_ROWS, tableCard } from "../components/table.js";

export async function errorsView({ path, study, query, link }) {
  const choice = { ...rankingQuery(query), ...pick(query, "method", "in_group", "panel") };
  const load = (page) => get(`${path}/figures/errors`, { ...choice, ...page });
  const { methods, groups, figures, panels, panels_on_a_page, largest } = await load({
    offset: query.offset,
    limit: PAGE_ROWS,
  });
  // A table's values have no calculations behind them.
  const toTask = study && ((target) => link("/calculation", target));
  return [
    filters(
      field("Method", select("method", [["", "All methods"], ...methods], query.method)),
      groups.length > 1 && field("Group", select("in_group", [["", "All groups"], ...groups], query.in_group)),
    ),
    figureGrid(figures, toTask),
    pager(panels_on_a_page, Number(query.panel ?? 0) + figures.length < panels, "panel"),
    tableCard(largest, { link: toTask, whole: async () => (await load({ limit: MOST_CSV_ROWS })).largest }),
  ];
}
