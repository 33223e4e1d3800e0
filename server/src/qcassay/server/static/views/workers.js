import { get } from "../api.js";
import { card, facts, heading } from "../components/layout.js";
import { live } from "../components/live.js";
import { badge, empty, problem } from "../components/states.js";
import { table } from "../components/table.js";
import { h } from "../dom.js";
import { count, moment, rounded } from "../format.js";

export async function workersView({ signal }) {
  return [
    heading("Workers", "Who is computing, and what waits in the queue."),
    await live(signal, () => get("/workers"), draw),
  ];
}

function draw({ workers, waiting }) {
  const inState = (state) => count(workers.filter((worker) => worker.state === state).length);
  const queued = Object.values(waiting).reduce((sum, each) => sum + each, 0);
  const rows = workers.map((worker) => [
    worker.name,
    [
      badge(worker.state),
      worker.study && h("a", { href: `#/studies/${worker.study}` }, "its study"),
      worker.message,
      Object.values(worker.broken).map(problem),
    ],
    worker.categories.join(", "),
    `${rounded(worker.memory_mb / 1000)} GB`,
    moment(worker.seen),
  ]);
  const command = h("code", `qcassay worker --server ${location.origin}`);
  return [
    h(
      "section.card",
      facts(
        { Working: inState("working"), Idle: inState("idle"), Gone: inState("gone"), "Bundles waiting": count(queued) },
        "tiles",
      ),
    ),
    rows.length > 0
      ? h("section.card.list", table(["Worker", "State", "Takes", "Memory", "Last heard from"], rows))
      : empty("No worker has connected", ["Start one with ", command]),
    queued > 0 &&
      card(
        "Bundles waiting, by engine",
        facts(Object.fromEntries(Object.entries(waiting).filter(([, bundles]) => bundles)), "tiles"),
      ),
  ];
}
