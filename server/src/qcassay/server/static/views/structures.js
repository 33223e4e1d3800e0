// What a study's structures are like.

import { pick } from "../address.js";
import { get } from "../api.js";
import { field, filters, select } from "../components/controls.js";
import { figureGrid } from "../components/figure.js";
import { empty } from "../components/states.js";
import { h } from "../dom.js";
import { count, counted } from "../format.js";

export async function structuresView({ path, query }) {
  const { groups, shown, total, figures } = await get(`${path}/figures/structures`, pick(query, "in_group"));
  const sample = `${shown < total ? `A random ${count(shown)} of ` : ""}${counted(total, "structure")}`;
  return [
    filters(
      groups.length > 1 && field("Group", select("in_group", [["", "All groups"], ...groups], query.in_group)),
      h("p.quiet", sample),
    ),
    figures.length > 0 ? figureGrid(figures) : empty("There is nothing to draw", "Lone atoms have no distances."),
  ];
}
