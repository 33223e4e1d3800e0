// The list of races, and one race: how far each method has come, and the answer so far.

import { go } from "../address.js";
import { download, get, remove } from "../api.js";
import { action } from "../components/controls.js";
import { card, heading } from "../components/layout.js";
import { badge, empty, eventually, hasEnded, jobProgress, live } from "../components/states.js";
import { listCard, listPage, table } from "../components/table.js";
import { h } from "../dom.js";
import { count, counted, moment } from "../format.js";
import { answerView } from "./answer.js";

const drawn = (race) => Math.max(...Object.values(race.tasks_run));

export async function racesView({ query, signal }) {
  const start = h("a.button.primary", { href: "#/studies/new" }, "New race");
  return [
    heading("Races", "Studies that stop each method as soon as it cannot change the answer.", start),
    await live(signal, () => get("/races", listPage(query)), list),
  ];
}

function list(races) {
  if (!races.length) return empty("No races yet", "Check a new study's files, and then choose Race.");
  return listCard(["Race", "State", "Leader", "Tasks drawn", "Started"], races, ({ id, name, state, created, result }) => [
    h("a", { href: `#/races/${id}` }, name),
    badge(state),
    result.race.winner ?? "",
    `${count(drawn(result.race))} of ${count(result.race.tasks)}`,
    moment(created),
  ]);
}

export async function raceView({ id, signal }) {
  const path = `/races/${id}`;
  let answer, answered;

  function draw(status) {
    const { race, reference, rounds, studies } = status.result;
    // A method's latest study has its errors and its calculations.
    const link = (to, target) => `#/studies/${studies[target?.method] ?? Object.values(studies)[0]}${to}`;
    if (rounds > 0 && answered !== rounds) answer = eventually(answerView({ path, query: {}, signal, link, isRace: true }));
    answered = rounds;
    const about = [counted(race.tasks, "task"), counted(rounds, "round"), reference && `reference ${reference}`];
    return [
      heading(
        status.name,
        [badge(status.state), about.filter(Boolean).join(" · ")],
        !hasEnded(status) && action("Stop and delete", () => remove(path).then(() => go("#/races"))),
        rounds > 0 && action("Download report", () => download(`${path}/report`, {}, `${status.name}.html`)),
      ),
      status.state !== "finished" && jobProgress(status),
      answer,
      card("How far each method ran", lanes(race, studies)),
    ];
  }
  return live(signal, () => get(path), draw, hasEnded);
}

function lanes(race, studies) {
  function standing(method, tasks) {
    if (method === race.winner) return race.state === "settled" ? "winner" : "leader";
    if (race.running.includes(method)) return race.state === "running" ? "running" : "not settled";
    return tasks > 0 ? "stopped" : "not tried";
  }
  const rows = Object.entries(race.tasks_run)
    .sort(([, first], [, second]) => second - first)
    .map(([method, tasks]) => [
      studies[method] ? h("a", { href: `#/studies/${studies[method]}/calculations` }, method) : method,
      h("progress", { value: tasks, max: race.tasks, "aria-label": `Tasks that ${method} has run` }),
      count(tasks),
      standing(method, tasks),
    ]);
  return table(["Method", "Share of the study", "Tasks", "Standing"], rows, [false, false, true]);
}
