// A study's failures, flags and calculations.

import { pick } from "../address.js";
import { get } from "../api.js";
import { field, filters, select } from "../components/controls.js";
import { MOST_CSV_ROWS, PAGE_ROWS, tableCard } from "../components/table.js";
import { words } from "../format.js";

export async function calculationsView({ path, study, query, link }) {
  const load = (page) => get(`${path}/figures/calculations`, { ...pick(query, "show", "method"), ...page });
  const { flags, calculations } = await load({ offset: query.offset, limit: PAGE_ROWS });
  const kinds = [["", "All"], ["any", "Any flag"], ...flags.targets.map(({ show }) => [show, words(show)])];
  return [
    tableCard(flags, {
      link: (target) => link("/calculations", target),
      none: "No calculation has failed or been flagged.",
    }),
    filters(
      field("Show", select("show", kinds, query.show)),
      field("Method", select("method", [["", "All methods"], ...study.methods], query.method)),
    ),
    tableCard(calculations, {
      link: (target) => link("/calculation", target),
      whole: async () => (await load({ limit: MOST_CSV_ROWS })).calculations,
      none: "No finished calculation is like that.",
    }),
  ];
}
