// Pair potentials that correct a study's methods: start a fit, follow it, and see its sweep and its curves.

import { go, pick, redraw } from "../address.js";
import { download, get, post } from "../api.js";
import { action, field, filters, select } from "../components/controls.js";
import { figureGrid } from "../components/figure.js";
import { bullets, card, cardHeading } from "../components/layout.js";
import { follow } from "../components/live.js";
import { manageMenu, stopButton } from "../components/manage.js";
import { requestForm } from "../components/option_fields.js";
import { rankingAdjustments } from "../components/ranking_options.js";
import { empty, eventually, hasEnded, jobProgress } from "../components/states.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { optionsOf } from "../options.js";
import { maySteer } from "../session.js";

export async function correctionsView({ path, study, query, signal, link }) {
  const [fits, starter] = await Promise.all([
    get(`${path}/pair-potentials`),
    maySteer(study) && starterCard(path, study, query, link),
  ]);
  if (fits.length === 0)
    return starter || empty("No corrections", "A correction joins the ranking, so only the study's owner can fit one.");
  const id = query.fit ?? fits[0].id;
  const choices = fits.map((fit) => [fit.id, `${fit.name}, ${moment(fit.created)}`]);
  const job = await follow(signal, () => get(`/pair-potentials/${encodeURIComponent(id)}`), hasEnded);
  job.watch(redraw, hasEnded);
  return [
    fits.length > 1 && filters(field("Show the fit", select("fit", choices, id))),
    await fitOf(job, link),
    starter,
  ];
}

async function starterCard(path, study, query, link) {
  const methods = study.methods.filter((method) => method !== study.reference);
  const options = await optionsOf("POST /studies/{}/pair-potentials", {
    ...pick(rankingAdjustments(query), "epsilon", "unit", "drop_flags"),
    method: { choices: [...methods, ["none", "none (a pair potential alone)"]], hint: null },
    free_mu: { label: "Free μ" },
  });
  const start = async (body) => go(link("/corrections", { fit: (await post(`${path}/pair-potentials`, body)).id }));
  return card(
    "Correct a method with a pair potential",
    h(
      "p.quiet",
      "Polynomials of rising degree are fitted to a method's errors, and a penalty for overfitting picks one. ",
      "It is tested on held-out tasks, and joins the ranking.",
    ),
    requestForm("Fit", options, start, {
      first: ["epsilon", "drop_flags"],
      texts: pick(query, "epsilon", "unit", "drop_flags"),
    }),
  );
}

async function fitOf(followed, link) {
  const job = followed.value;
  const [path, title] = [`/pair-potentials/${job.id}`, `Pair potential: ${job.name}`];
  const removal = { after: link("/corrections"), lost: "It leaves the study's ranking.", followsItsStudy: true };
  const menu = (...more) => manageMenu(path, job, removal, ...more);
  if (job.state !== "finished") {
    const top = cardHeading(title, stopButton(`/jobs/${job.id}`, job), menu());
    return h("section.card", top, followed.trouble, await followed.show(jobProgress));
  }

  function summary({ method, runs_as, helps, recommendation, notes }) {
    const actions = method
      ? [
          h("a.button", { href: link("/errors", { method }) }, "See the errors after it"),
          action("Download", () => download(`${path}/file`, {}, `${job.options.method} pair potential.json`)),
        ]
      : [];
    return h(
      "section.card",
      cardHeading(title, menu(...actions)),
      h(helps ? "p.plan" : "p.flag", recommendation),
      bullets(notes),
      method && helps && h("p.caption", "In a study, it is the method ", h("code", runs_as)),
    );
  }
  return [
    eventually(get(`${path}/figures/summary`).then(summary)),
    eventually(get(`${path}/figures`).then((figures) => figureGrid(figures))),
  ];
}
