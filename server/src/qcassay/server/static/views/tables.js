import { go } from "../address.js";
import { post } from "../api.js";
import { filters } from "../components/controls.js";
import { card, heading } from "../components/layout.js";
import { liveList, searchField } from "../components/lists.js";
import { requestForm } from "../components/option_fields.js";
import { empty } from "../components/states.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { optionsOf } from "../options.js";
import { maySubmit } from "../session.js";

const HINT =
  "CSV or a workbook, with a row for each task, and a column for the reference and for each method. " +
  "For a budget, also upload a table of methods and their CPU seconds. " +
  "A zip of ORCA, Gaussian, Psi4, Q-Chem or xtb outputs gives both.";

export async function tablesView({ query, signal }) {
  const upload = async (data) => go(`#/tables/${(await post("/tables", data)).id}`);
  const [list, options] = await Promise.all([
    liveList("/tables", {
      query,
      signal,
      title: "Table",
      columns: { Size: ({ result }) => `${counted(result.rows, "row")}, ${counted(result.columns.length, "column")}` },
      none: empty("No tables yet", "Upload one to rank it."),
    }),
    optionsOf("POST /tables", {
      file: { hint: HINT },
      reactions: { hint: "With a zip of outputs: a reaction table whose species they are." },
    }),
  ]);
  return [
    heading("Tables", "Rank results that you already have. Nothing is computed."),
    filters(searchField(query)),
    h(
      "div.columns.wide-first.top-aligned",
      list,
      maySubmit() && card("Upload a table", requestForm("Upload", options, upload)),
    ),
  ];
}
