// The list of races, and one race: how far each method has come, and the answer so far.

import { href } from "../address.js";
import { download, get } from "../api.js";
import { action, filters } from "../components/controls.js";
import { figureCard } from "../components/figure.js";
import { facts, heading } from "../components/layout.js";
import { liveList, searchField } from "../components/lists.js";
import { follow } from "../components/live.js";
import { manageMenu, ownership, stopButton } from "../components/manage.js";
import { empty, failure, hasEnded, jobProgress, stateBadge } from "../components/states.js";
import { tableCard } from "../components/table.js";
import { h } from "../dom.js";
import { count, counted } from "../format.js";
import { maySubmit } from "../session.js";
import { answerView } from "./answer.js";

export async function racesView({ query, signal }) {
  const start = maySubmit() && h("a.button.primary", { href: "#/studies/new" }, "New race");
  const drawn = ({ tasks_run, tasks }) => `${count(Math.max(...Object.values(tasks_run)))} of ${count(tasks)}`;
  return [
    heading("Races", "Studies that stop each method as soon as it cannot change the answer.", start),
    filters(searchField(query)),
    await liveList("/races", {
      query,
      signal,
      title: "Race",
      columns: {
        State: stateBadge,
        Leader: ({ result }) => result.race.winner,
        "Tasks drawn": ({ result }) => drawn(result.race),
      },
      none: empty("No races yet", "Check a new study, and then choose Race."),
    }),
  ];
}

export async function raceView({ id, signal }) {
  const path = `/races/${id}`;
  const race = await follow(signal, () => get(path), hasEnded);
  return [
    race.trouble,
    await race.show(
      (status) => header(path, status),
      ({ state, result }) => [state, result.rounds > 0],
    ),
    await race.show((status) => status.state !== "finished" && h("div.brief", jobProgress(status))),
    await race.show(
      (status) => standing(path, status, signal),
      ({ state, result }) => [state, result.rounds],
    ),
  ];
}

function header(path, status) {
  const { race, reference, rounds } = status.result;
  const about = [counted(race.tasks, "task"), reference && `reference ${reference}`, ownership(status)];
  return heading(
    status.name,
    [stateBadge(status), about.filter(Boolean).join(" · ")],
    stopButton(path, status),
    rounds > 0 && action("Download report", () => download(`${path}/report`, {}, `${status.name}.html`)),
    manageMenu(path, status, { after: "#/races", lost: "What it has computed stays, for other studies to reuse." }),
  );
}

async function standing(path, { result }, signal) {
  const { studies, rounds } = result;
  // A method's latest study has its errors and its calculations.
  const link = (to, target) => href(`/studies/${studies[target.method] ?? Object.values(studies)[0]}${to}`, target);
  const { headline, figure, standings } = await get(`${path}/figures/progress`);
  const evidence = [
    h("section.card", facts(headline, "tiles")),
    h(
      "div.columns.wide-first",
      figure && figureCard(figure),
      tableCard(standings, { link: (target) => link("/calculations", target) }),
    ),
  ];
  if (rounds === 0) return evidence;
  return answerView({ path, query: {}, signal, link, isRace: true, evidence }).catch((error) => [
    evidence,
    failure(error),
  ]);
}
