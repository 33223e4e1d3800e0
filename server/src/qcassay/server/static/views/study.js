// What all of a study's views share: its name, its progress, its actions and its tabs.

import { here, href, hrefWith, redraw } from "../address.js";
import { download, get, patch } from "../api.js";
import { action } from "../components/controls.js";
import { heading, tabs } from "../components/layout.js";
import { follow } from "../components/live.js";
import { ask, manageMenu, ownership } from "../components/manage.js";
import { optionGrid, withPageWords } from "../components/option_fields.js";
import { kept, rankingAdjustments, rankingControls, reportButton } from "../components/ranking_options.js";
import { empty, hasEnded, stateBadge, studyProgress } from "../components/states.js";
import { steeringButtons } from "../components/steering.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { optionsOf, typed } from "../options.js";
import { maySteer, maySubmit } from "../session.js";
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
const RANKED = [answerView, errorsView];

export async function studyView({ id, tab, query, signal, slowly }) {
  const path = `/studies/${id}`;
  const view = VIEWS.get(tab);
  if (!view) throw new Error(`A study has no view named ${tab}.`);

  // A cancelled study may still gain results, late or through another study.
  const [followed, options] = await Promise.all([
    follow(
      signal,
      () => get(path),
      ({ state }) => state === "finished",
    ),
    RANKED.includes(view) ? optionsOf("GET /studies/{}/figures/answer", rankingAdjustments(query)) : [],
  ]);
  const study = followed.value;
  followed.watch(redraw, (status) => hasEnded(status) && status.state);

  const link = (to, more) => href(path + to, { ...kept(here().query), ...more });
  const obstacle = [...RANKED, correctionsView].includes(view) && whyNoRanking(study, query, link);
  const report = view === answerView && !obstacle && reportButton(path, study.name);
  return [
    followed.trouble,
    await followed.show(
      (status) => header(path, status, report),
      ({ state }) => state,
    ),
    await followed.show((status) => status.state !== "finished" && studyProgress(status)),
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
    obstacle || [
      RANKED.includes(view) && rankingControls(options, query),
      await slowly(withPageWords(options, view)({ path, study, followed, query, signal, link })),
    ],
  ];
}

function header(path, study, report) {
  const about = [
    counted(study.structures, "structure"),
    counted(study.tasks, "task"),
    counted(study.methods.length, "method"),
    study.reference && `reference ${study.reference}`,
    study.priority !== 0 && `priority ${study.priority}`,
    ownership(study),
  ];
  async function prioritise() {
    const options = await optionsOf("PATCH /studies/{}", { name: null, private: null, priority: { required: true } });
    const change = (data) => patch(path, typed(options, Object.fromEntries(data))).then(redraw);
    ask("Set the priority", change, optionGrid(options, study));
  }
  return heading(
    study.name,
    [stateBadge(study), about.filter(Boolean).join(" · ")],
    steeringButtons(path, study),
    report,
    manageMenu(
      path,
      study,
      { after: "#/studies", lost: "Its calculations go too, unless another study shares them." },
      action("Export", () => download(`${path}/export`, {}, `${study.name}.jsonl.gz`)),
      hasEnded(study) &&
        maySubmit() &&
        h("a.button", { href: href("/surfaces/new", { study: study.id }) }, "Fit a surface"),
      !hasEnded(study) && maySteer(study) && action("Set the priority…", prioritise),
    ),
  );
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
