// A study's failures, flags and calculations, as they come in.

import { pick } from "../address.js";
import { get } from "../api.js";
import { field, filters, select } from "../components/controls.js";
import { MOST_CSV_ROWS, PAGE_ROWS, tableCard } from "../components/table.js";
import { fill, h } from "../dom.js";
import { capitalised, words } from "../format.js";

export async function calculationsView({ path, study, followed, query, link }) {
  const load = (page) => get(`${path}/figures/calculations`, { ...pick(query, "show", "method"), ...page });
  const [doubts, listed] = [h("div"), h("div")];
  const show = select("show", [], query.show);

  async function draw() {
    const { flags, calculations } = await load({ offset: query.offset, limit: PAGE_ROWS });
    const kinds = new Map(flags.targets.map((target) => [target.show, capitalised(words(target.show))]));
    const offered = select("show", [["", "All"], ["any", "Any flag"], ...kinds], query.show);
    // Its list must not close while the reader is choosing from it.
    if (offered.textContent !== show.textContent) fill(show, [...offered.children]).value = query.show ?? "";
    const toKind = (target) => link("/calculations", target);
    fill(doubts, tableCard(flags, { link: toKind, none: "No calculation has failed or been flagged." }));
    fill(
      listed,
      tableCard(calculations, {
        link: (target) => link("/calculation", target),
        whole: async () => (await load({ limit: MOST_CSV_ROWS })).calculations,
        none: "No finished calculation is like that.",
      }),
    );
  }
  followed.watch(draw, ({ counts }) => [counts.done, counts.failed]);
  await draw();
  const methods = select("method", [["", "All methods"], ...study.methods], query.method);
  return [doubts, filters(field("Show", show), field("Method", methods)), listed];
}
