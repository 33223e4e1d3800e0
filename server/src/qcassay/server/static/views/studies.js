import { field, filters, select } from "../components/controls.js";
import { heading } from "../components/layout.js";
import { liveList, searchField } from "../components/lists.js";
import { empty, stateBadge, studyProgress } from "../components/states.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { maySubmit } from "../session.js";

export async function studiesView({ query, signal }) {
  const start = maySubmit() && h("a.button.primary", { href: "#/studies/new" }, "New study");
  const shown = { "": "Submitted studies", true: "Also pilots, scans and rounds" };
  const upload = h("a", { href: "#/tables" }, "rank a table");
  return [
    heading("Studies", "Run methods on a sample of your problem, and see which to use.", start),
    filters(searchField(query), field("Show", select("campaigns", shown, query.campaigns))),
    await liveList("/studies", {
      query: { campaigns: false, ...query },
      signal,
      title: "Study",
      note: (study) =>
        study.campaign ? "part of a race, loop, quote or plan" : study.surface && "the check of a scan",
      columns: {
        State: stateBadge,
        Progress: studyProgress,
        Size: (study) => `${counted(study.tasks, "task")}, ${counted(study.methods.length, "method")}`,
      },
      none: empty("No studies yet", ["Start one from your molecules, or ", upload, " of results that you have."]),
    }),
  ];
}
