// Tables.

import { h } from "../dom.js";
import { save } from "../files.js";
import { action } from "./controls.js";
import { cardHeading, pager } from "./layout.js";

export const PAGE_ROWS = 20;
export const MOST_CSV_ROWS = 100_000;

/** Cells are text or elements. `numeric` says which columns to align to the right. */
export function table(header, rows, numeric = []) {
  const style = (column) => (numeric[column] ? ".number" : "");
  return h(
    "div.scroll",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          header.map((title, column) => h(`th${style(column)}`, { scope: "col" }, title)),
        ),
      ),
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            row.map((cell, column) => h(`td${style(column)}`, cell)),
          ),
        ),
      ),
    ),
  );
}

/**
 * A table that the server described. `link` turns a row's target into an address.
 * One that has pages needs `whole`, which fetches it with all of its rows.
 */
export function tableCard(described, { link, whole, none = "There is nothing here." } = {}) {
  const { title, caption, header, numeric, targets } = described;
  const rows = described.rows.map(([first, ...rest], index) => {
    const href = Object.keys(targets[index] ?? {}).length > 0 && link?.(targets[index]);
    return [href ? h("a", { href }, first) : first, ...rest];
  });
  async function saveCsv() {
    const all = (await whole?.()) ?? described;
    save(all.csv, `${title}${all.more ? ` (first ${all.rows.length} rows)` : ""}.csv`);
  }
  return h(
    "section.card",
    cardHeading(title, rows.length > 0 && action("CSV", saveCsv, "small")),
    rows.length > 0 ? [table(header, rows, numeric), h("p.caption", caption)] : h("p.quiet", none),
    whole && pager(PAGE_ROWS, described.more),
  );
}
