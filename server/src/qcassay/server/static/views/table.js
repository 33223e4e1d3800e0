// An uploaded table: which column is which, and then the same answer and errors as a study's.

import { go, here, href, pick } from "../address.js";
import { get, put } from "../api.js";
import { onEdit } from "../components/controls.js";
import { bullets, card, heading, tabs } from "../components/layout.js";
import { picker } from "../components/lists.js";
import { manageMenu, ownership } from "../components/manage.js";
import { foldedOptions, named, optionField, withPageWords } from "../components/option_fields.js";
import {
  kept,
  rankingAddress,
  rankingAdjustments,
  rankingControls,
  reportButton,
} from "../components/ranking_options.js";
import { empty } from "../components/states.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { optionsOf } from "../options.js";
import { maySteer } from "../session.js";
import { answerView } from "./answer.js";
import { errorsView } from "./errors.js";

// The options that say how the table is to be read. It remembers them.
const FIRST = ["sheet", "reference", "unit", "group", "relative", "costs"];
const FOLDED = ["methods", "bound", "weight", "negate", "cost_names"];
const READING = [...FIRST, ...FOLDED];
const OF_A_RACE = ["seed", "margin", "round_tasks"];

export async function tableView({ id, tab, query, signal, slowly }) {
  const path = `/tables/${id}`;
  const [table, outline] = await Promise.all([get(path), get(`${path}/outline`, pick(query, "sheet"))]);
  // A table made from programs' outputs knows from the start how it is to be read.
  const remembered = href(here().path, table.options.reference ? table.options : table.result.options);
  if (Object.keys(query).length === 0 && remembered.includes("?") && !signal.aborted)
    return location.replace(remembered);

  const options = await tableOptions(table, outline, query);
  function reread(name, text) {
    // Another sheet has other columns.
    const others = name === "sheet" && Object.fromEntries(READING.map((each) => [each, null]));
    const changes = { ...others, ...(name === "costs" && { cost_names: null }), [name]: text };
    const reading = Object.entries({ ...pick(here().query, ...READING), ...changes }).filter(([, value]) => value);
    go(rankingAddress(changes));
    // If that fails, the view says why as it loads.
    if (maySteer(table) && reading.some(([each]) => each === "reference"))
      put(`${path}/options`, Object.fromEntries(reading)).catch(() => {});
  }
  const first = named(options, FIRST).map((option) => optionField({ ...option, hint: null }, query[option.name]));
  const columns = onEdit(
    [h("div.filters", first), foldedOptions("More columns", named(options, FOLDED), query)],
    reread,
  );

  const view = tab === "errors" ? errorsView : answerView;
  const link = (to, more) => href(path + to, { ...kept(here().query), ...more });
  const about = [counted(outline.rows, "row"), counted(outline.columns.length, "column"), ownership(table)];
  return [
    heading(
      table.name,
      about.filter(Boolean).join(" · "),
      query.reference && view === answerView && reportButton(path, table.name),
      manageMenu(path, table, { after: "#/tables", lost: "The file on your own disk stays." }),
    ),
    card("Columns", columns, bullets(outline.notes)),
    query.reference
      ? [
          tabs({ Answer: link(""), Errors: link("/errors") }),
          rankingControls(
            options.filter(({ name }) => !READING.includes(name)),
            query,
          ),
          await slowly(withPageWords(options, view)({ path, query, signal, link, isRace: query.race })),
        ]
      : empty("Choose the reference column", "Every other column of numbers is then ranked against it."),
  ];
}

async function tableOptions({ id, result }, { columns, sheets }, query) {
  const names = (some) => some.map((column) => column.name).filter(Boolean);
  const [any, numeric] = [names(columns), names(columns.filter((column) => column.numeric))];
  const costs = await picker("costs", "/tables", {
    chosen: query.costs,
    none: "None",
    suits: (other) => other.id !== id,
  });
  return optionsOf("GET /tables/{}/figures/answer", {
    ...rankingAdjustments(query),
    ...Object.fromEntries(OF_A_RACE.map((name) => [name, query.race || query[name] ? {} : null])),
    // The energies that were read from outputs are in kcal/mol, and no choice here would convert them.
    ...(result.options && !query.unit && { unit: null }),
    sheet: sheets.length > 1 ? { choices: query.sheet ? sheets : [["", "The largest"], ...sheets] } : null,
    reference: { choices: query.reference ? numeric : [["", "Choose…"], ...numeric] },
    group: { choices: [["", "None"], ...any] },
    bound: { choices: [["", "None"], ...any] },
    weight: { choices: [["", "None"], ...numeric] },
    relative: { label: "Compare", choices: { "": "Values", true: "Within each group" } },
    costs: { label: "Table of costs", control: () => costs },
    race: { label: "Replay a race" },
  });
}
