import { get } from "../api.js";
import { field, filters, select } from "../components/controls.js";
import { heading } from "../components/layout.js";
import { badge, empty, live, studyProgress } from "../components/states.js";
import { listCard, listPage } from "../components/table.js";
import { h } from "../dom.js";
import { counted, moment } from "../format.js";

export async function studiesView({ query, signal }) {
  const start = h("a.button.primary", { href: "#/studies/new" }, "New study");
  const shown = { "": "Submitted studies", true: "Also those of races, plans and loops" };
  return [
    heading("Studies", "Run methods on a sample of your problem, and see which to use.", start),
    filters(field("Show", select("campaigns", shown, query.campaigns))),
    await live(signal, () => get("/studies", { ...listPage(query), campaigns: query.campaigns ?? false }), list),
  ];
}

function list(studies) {
  if (!studies.length) {
    const upload = h("a", { href: "#/tables" }, "rank a table");
    return empty("No studies yet", ["Start one from your structure files, or ", upload, " of results that you have."]);
  }
  const isShared = new Set(studies.map((study) => study.owner).filter(Boolean)).size > 1;
  return listCard(["Study", "State", "Progress", "Size", "Submitted"], studies, (study) => [
    [
      h("a", { href: `#/studies/${study.id}` }, study.name),
      study.campaign && h("div.caption", "Part of a loop, quote or plan"),
      (isShared || study.private) && h("div.caption", `${study.owner ?? "No owner"}${study.private ? ", private" : ""}`),
    ],
    badge(study.state),
    studyProgress(study),
    `${counted(study.tasks, "task")}, ${counted(study.methods.length, "method")}`,
    moment(study.created),
  ]);
}
