// An uploaded table: which column is which, and then the same answer and errors as a study's.

import { href } from "../address.js";
import { get } from "../api.js";
import { field, filters, input, select } from "../components/controls.js";
import { bullets, card, heading, tabs } from "../components/layout.js";
import { rankingControls, rankingOptions, reportButton } from "../components/ranking_options.js";
import { empty } from "../components/states.js";
import { counted } from "../format.js";
import { answerView } from "./answer.js";
import { errorsView } from "./errors.js";

const UNITS = [["", "kcal/mol"], "kJ/mol", "eV", "meV", "hartree", "cm-1"];

export async function tableView({ id, tab, query, signal, slowly }) {
  const path = `/tables/${id}`;
  const [{ name, result }, tables] = await Promise.all([get(path), get("/tables")]);
  const link = (to, more) => href(path + to, { ...rankingOptions(query), ...more });
  const view = tab === "errors" ? errorsView : answerView;

  const named = (columns) => columns.map((column) => column.name).filter(Boolean);
  const [any, numeric] = [named(result.columns), named(result.columns.filter((column) => column.numeric))];
  const others = tables.filter((table) => table.id !== id).map((table) => [table.id, table.name]);
  const choose = (label, option, choices) => field(label, select(option, choices, query[option]));
  const type = (label, option, placeholder) => field(label, input(option, { value: query[option], placeholder }));
  const columns = filters(
    choose("Reference", "reference", [["", "Choose…"], ...numeric]),
    choose("Unit", "unit", UNITS),
    choose("Group", "group", [["", "None"], ...any]),
    choose("Compare", "relative", { "": "Values", true: "Within each group" }),
    choose("Bound", "bound", [["", "None"], ...any]),
    choose("Weight", "weight", [["", "None"], ...numeric]),
    type("Methods", "methods", "all, or A,B"),
    type("Negate", "negate", "auto, none, or A,B"),
    choose("Table of costs", "costs", [["", "None"], ...others]),
    query.costs && type("Cost names", "cost_names", "A=X,B=Y"),
    choose("Tasks", "race", { "": "All", true: "Replay a race" }),
  );
  return [
    heading(
      name,
      `${counted(result.rows, "row")} · ${counted(any.length, "column")}`,
      query.reference && reportButton(path, name),
    ),
    card("Columns", columns, bullets(result.notes ?? [])),
    query.reference
      ? [
          tabs({ Answer: link(""), Errors: link("/errors") }),
          view === answerView && rankingControls(query),
          await slowly(view({ path, query, signal, link, isRace: query.race })),
        ]
      : empty("Choose the reference column", "Every other column of numbers is then ranked against it."),
  ];
}
