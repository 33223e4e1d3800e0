// Pair potentials that correct a study's methods: start a fit, follow it, and see its sweep and its curves.

import { go, pick } from "../address.js";
import { download, get, post } from "../api.js";
import { action, field, filters, form, number, select } from "../components/controls.js";
import { figureGrid } from "../components/figure.js";
import { bullets, card, cardHeading } from "../components/layout.js";
import { eventually, hasEnded, jobProgress, live } from "../components/states.js";
import { h } from "../dom.js";
import { moment } from "../format.js";

export async function correctionsView({ path, study, query, signal, link }) {
  async function start(data) {
    const options = { ...pick(query, "epsilon", "drop_flags"), ...Object.fromEntries(data) };
    go(link("/corrections", { fit: (await post(`${path}/pair-potentials`, options)).id }));
  }
  const methods = [
    ...study.methods.filter((method) => method !== study.reference),
    ["none", "none (a pair potential alone)"],
  ];
  const starter = card(
    "Correct a method with a pair potential",
    h(
      "p.quiet",
      "Polynomials of rising degree are fitted to a method's errors, and the penalty picks one. ",
      "It is tested on held-out tasks, and joins the ranking.",
    ),
    form(
      "Fit",
      start,
      h(
        "div.filters",
        field("Method", select("method", methods)),
        field("Highest degree", number("max_degree", { min: 1, max: 100, step: 1, placeholder: 100 })),
      ),
    ),
  );

  const fits = await get(`${path}/pair-potentials`);
  if (fits.length === 0) return starter;
  const id = query.fit ?? fits[0].id;
  const choices = fits.map((fit) => [fit.id, `${fit.options.method}, ${fit.id}, ${moment(fit.created)}`]);
  return [
    fits.length > 1 && filters(field("Fit", select("fit", choices, id))),
    await live(
      signal,
      () => get(`/pair-potentials/${encodeURIComponent(id)}`),
      (job) => fitOf(job, link),
      hasEnded,
    ),
    starter,
  ];
}

function fitOf(job, link) {
  const [path, title] = [`/pair-potentials/${job.id}`, `Pair potential for ${job.options.method}`];
  if (job.state !== "finished") return card(title, jobProgress(job));

  function summary({ method, helps, recommendation, notes }) {
    const actions = method && [
      h("a.button.small", { href: link("/errors", { method }) }, "Errors after it"),
      action("Download", () => download(`${path}/file`, {}, `${job.options.method} pair potential.json`), "small"),
    ];
    return h(
      "section.card",
      cardHeading(title, actions),
      h(helps ? "p.plan" : "p.flag", recommendation),
      bullets(notes),
      method && helps && h("p.caption", "In a study, it is the method ", h("code", method)),
    );
  }
  return [
    eventually(get(`${path}/figures/summary`).then(summary)),
    eventually(get(`${path}/figures`).then((figures) => figureGrid(figures))),
  ];
}
