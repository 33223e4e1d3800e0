// What all of a study's views share: its name, its progress, its actions and its tabs.

import { href, hrefWith, redraw } from "../address.js";
import { get, post } from "../api.js";
import { action, field, select } from "../components/controls.js";
import { heading, tabs } from "../components/layout.js";
import { rankingControls, rankingOptions, reportButton } from "../components/ranking_options.js";
import { badge, empty, hasEnded, live, studyProgress } from "../components/states.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { answerView } from "./answer.js";
import { calculationView } from "./calculation.js";
import { calculationsView } from "./calculations.js";
import { correctionsView } from "./corrections.js";
import { errorsView } from "./errors.js";
import { structuresView } from "./structures.js";

const VIEWS = new Map([
  [undefined, answerView],
  ["errors", errorsView],
  ["calculations", calculationsView],
  ["calculation", calculationView],
  ["structures", structuresView],
  ["corrections", correctionsView],
]);
const RANKED = [answerView, errorsView, correctionsView];

export async function studyView({ id, tab, query, signal, slowly }) {
  const path = `/studies/${id}`;
  const view = VIEWS.get(tab);
  if (!view) throw new Error(`A study has no view named ${tab}.`);

  let study;
  function draw(status) {
    if (study && hasEnded(status)) redraw();
    study ??= status;
    return header(path, status);
  }
  const top = await live(signal, () => get(path), draw, hasEnded);

  const kept = { ...rankingOptions(query), partial: query.partial };
  const link = (to, more) => href(path + to, { ...kept, ...more });
  const flagged = select("drop_flags", { "": "Keep them", any: "Leave them out" }, query.drop_flags);
  const controls = rankingControls(query, field("Flagged tasks", flagged));
  const obstacle = RANKED.includes(view) && whyNoRanking(study, query, link);
  return [
    top,
    tabs(
      {
        Answer: link(""),
        Errors: link("/errors"),
        Calculations: link("/calculations"),
        Structures: link("/structures"),
        Corrections: link("/corrections"),
      },
      view === calculationView ? `${path}/calculations` : undefined,
    ),
    obstacle || [view === answerView && controls, await slowly(view({ path, study, query, signal, link }))],
  ];
}

function header(path, study) {
  const steer = (verb) => () => post(`${path}/${verb}`).then(redraw);
  const about = [
    counted(study.structures, "structure"),
    counted(study.tasks, "task"),
    counted(study.methods.length, "method"),
  ];
  if (study.reference) about.push(`reference ${study.reference}`);
  return [
    heading(
      study.name,
      [badge(study.state), about.join(" · ")],
      !hasEnded(study) && action("Cancel", steer("cancel")),
      study.state === "cancelled" && action("Resume", steer("retry")),
      study.state === "finished" &&
        study.counts.failed > 0 &&
        action(`Retry ${study.counts.failed} failed`, steer("retry")),
      study.state === "finished" && study.tasks > 0 && reportButton(path, study.name),
    ),
    study.state !== "finished" && studyProgress(study),
  ];
}

function whyNoRanking(study, query, link) {
  if (study.tasks === 0) {
    const energies = h("a.button", { href: link("/calculations") }, "See its energies");
    return empty(
      "This study has no tasks",
      "Methods are ranked on tasks, such as reactions or conformer gaps.",
      energies,
    );
  }
  if (study.state === "finished" || query.partial) return null;
  const early = h("a.button", { href: hrefWith({ partial: 1 }) }, "Rank what is done so far");
  if (study.state === "cancelled") return empty("This study was cancelled", "Its results are kept.", early);
  const workers = h("a", { href: "#/workers" }, "workers");
  return empty("The answer will appear here", ["It comes when the ", workers, " have finished this study."], early);
}
