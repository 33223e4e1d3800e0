// Finding studies, races, tables and surfaces, however many there are.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { moment } from "../format.js";
import { field, input, select } from "./controls.js";
import { pager } from "./layout.js";
import { live } from "./live.js";
import { ownership } from "./manage.js";
import { empty, problem } from "./states.js";
import { PAGE_ROWS, table } from "./table.js";

const MOST_OFFERED = 50;

export const searchField = (query) =>
  field("Search", input("search", { type: "search", value: query.search, placeholder: "words of a name" }));

/**
 * One page of a collection, kept up to date. `columns` maps each title to a function that gives an item's cell.
 * The first column has the item's name, with any `note` below it, and the last says when it was made.
 */
export function liveList(collection, { query, signal, title, columns, none, note = () => "" }) {
  const page = { ...query, limit: PAGE_ROWS + 1 };
  const cells = (item) => [
    [
      h("a", { href: `#${collection}/${item.id}` }, item.name),
      h("div.caption", [note(item), ownership(item)].filter(Boolean).join(", ")),
    ],
    ...Object.values(columns).map((cell) => cell(item)),
    moment(item.created),
  ];
  function draw(items) {
    if (items.length === 0 && !Number(query.offset)) return query.search ? empty("Nothing has such a name") : none;
    return h(
      "section.card.list",
      table([title, ...Object.keys(columns), "Made"], items.slice(0, PAGE_ROWS).map(cells)),
      pager(PAGE_ROWS, items.length > PAGE_ROWS),
    );
  }
  return live(signal, () => get(collection, page), draw);
}

/**
 * Offers the newest items of a collection and the `chosen` one; a search beside it reaches all the others.
 * `onPick` gets the item that the reader picks, or nothing. Resolves to the controls for a field.
 */
export async function picker(name, collection, { chosen, none, suits = () => true, query, onPick = () => {} }) {
  const [list, trouble] = [select(name, []), h("div")];
  let picked =
    chosen && (await get(`${collection}/${encodeURIComponent(chosen)}`).catch(() => ({ id: chosen, name: chosen })));
  let items = [];

  async function offer(search) {
    const found = await get(collection, { ...query, search, limit: MOST_OFFERED });
    if (search !== searcher.value) return;
    items = [picked, ...found.filter((item) => item.id !== picked?.id && suits(item))].filter(Boolean);
    const choices = [["", none], ...items.map((item) => [item.id, item.name])];
    fill(list, [...select(name, choices, picked?.id).children]);
    list.value = picked?.id ?? "";
    searcher.hidden &&= found.length < MOST_OFFERED;
  }
  const search = () => offer(searcher.value).catch((error) => fill(trouble, problem(error.message)));
  const searcher = input(null, { type: "search", placeholder: "Search older ones", hidden: true, oninput: search });
  searcher.ariaLabel = searcher.placeholder;
  list.addEventListener("change", () => onPick((picked = items.find((item) => item.id === list.value))));
  await offer("");
  onPick(picked);
  return [list, searcher, trouble];
}
