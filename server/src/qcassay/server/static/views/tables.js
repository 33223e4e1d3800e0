import { go, href } from "../address.js";
import { get, post } from "../api.js";
import { field, form, input } from "../components/controls.js";
import { card, heading } from "../components/layout.js";
import { empty } from "../components/states.js";
import { listCard, listPage } from "../components/table.js";
import { h } from "../dom.js";
import { counted, moment } from "../format.js";

export async function tablesView({ query }) {
  const tables = await get("/tables", listPage(query));
  // A table made from outputs knows how it is to be read.
  const address = ({ id, result }) => href(`/tables/${id}`, result.options);
  const upload = async (data) => go(address(await post("/tables", data)));
  const hint =
    "CSV or a workbook, with a row for each task, and a column for the reference and for each method. " +
    "For a budget, also upload a table of methods and their CPU seconds. " +
    "A zip of ORCA, Gaussian, Psi4, Q-Chem or xtb outputs gives both.";
  const cells = ({ id, name, result, created }) => [
    h("a", { href: address({ id, result }) }, name),
    `${counted(result.rows, "row")}, ${counted(result.columns.length, "column")}`,
    moment(created),
  ];
  return [
    heading("Tables", "Rank results that you already have. Nothing is computed."),
    h(
      "div.columns.wide-first",
      tables.length > 0
        ? listCard(["Table", "Size", "Uploaded"], tables, cells)
        : empty("No tables yet", "Upload one to rank it."),
      card(
        "Upload a table",
        form("Upload", upload, field("File", input("file", { type: "file", required: true }), hint)),
      ),
    ),
  ];
}
