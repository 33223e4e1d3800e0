// A surface's vibrational spectrum, with the spectrum of its dynamics and a measured one.

import { go, href, hrefWith } from "../address.js";
import { get, post } from "../api.js";
import { action, field, input } from "../components/controls.js";
import { figureCard } from "../components/figure.js";
import { card } from "../components/layout.js";
import { follow } from "../components/live.js";
import { stopButton } from "../components/manage.js";
import { requestForm, withPageWords } from "../components/option_fields.js";
import { cautions, eventually, hasEnded, jobProgress, loading, problem } from "../components/states.js";
import { tableCard } from "../components/table.js";
import { fill, h } from "../dom.js";
import { save } from "../files.js";
import { counted, rounded } from "../format.js";
import { optionsOf, typed } from "../options.js";
import { maySubmit } from "../session.js";

// For each surface. A measured spectrum is too long for the address, so it lasts only as long as the page.
const measuredSpectra = new Map();

export async function spectrumView({ path, query, signal }) {
  const options = await optionsOf("POST /surfaces/{}/figures/spectrum", {
    job: null,
    measured: null,
    isotopes: { hint: "By element, or by the atom's number." },
  });
  const job = query.job && (await follow(signal, () => get(`/spectra/${encodeURIComponent(query.job)}`), hasEnded));
  const shown = h("div.stack");

  async function draw() {
    const measured = measuredSpectra.get(path)?.spectrum;
    const view = await post(`${path}/figures/spectrum`, { ...typed(options, query), job: query.job, measured });
    const saver = action("CSV of the curves", () => save(view.curves_csv, `${view.figure.title}.csv`), "small");
    return [
      cautions(view.cautions),
      figureCard(view.figure, null, h("div.row", saver)),
      tableCard(view.modes),
      view.bands && tableCard(view.bands),
    ];
  }
  const refresh = () => fill(shown, eventually(withPageWords(options, draw)(), loading("Working out the bands…")));
  refresh();
  job?.watch(refresh, hasEnded);

  const choose = (body, texts) => go(href(`${path}/spectrum`, texts));
  return h(
    "div.columns.wide-first.top-aligned",
    shown,
    h(
      "div.stack",
      card("Which spectrum", requestForm("Show", options, choose, { first: ["isotopes"], texts: query })),
      card("A measured spectrum", measuredField(path, refresh)),
      (job || maySubmit()) &&
        card("From dynamics", job && (await job.show(progress)), await dynamicsForm(path, options, query)),
    ),
  );
}

function measuredField(path, refresh) {
  const note = h("div.caption");
  const chooser = input(null, { type: "file", onchange: read });

  function describe() {
    const forget = () => {
      measuredSpectra.delete(path);
      chooser.value = "";
      describe();
      refresh();
    };
    const name = measuredSpectra.get(path)?.name;
    fill(note, name && [`${name} `, h("button.small", { type: "button", onclick: forget }, "Remove")]);
  }
  async function read() {
    const [file] = chooser.files;
    if (!file) return;
    const data = new FormData();
    data.set("file", file);
    try {
      measuredSpectra.set(path, { name: file.name, spectrum: await post("/spectra/draft", data) });
      describe();
    } catch (error) {
      measuredSpectra.delete(path);
      fill(note, problem(error.message));
    }
    refresh();
  }
  describe();
  return field("File", [chooser, note], "JCAMP-DX, or two columns of text. It is drawn below the axis.");
}

function progress(job) {
  if (job.state !== "finished") return [jobProgress(job), h("div.row", stopButton(`/jobs/${job.id}`, job))];
  const { trajectories, picoseconds, kelvin } = job.result.dynamics;
  const run = counted(trajectories, "trajectory", "trajectories");
  return h("p.quiet", `The figure has ${run} of ${rounded(picoseconds)} ps, at ${rounded(kelvin)} K.`);
}

async function dynamicsForm(path, shared, query) {
  if (!maySubmit()) return null;
  const leftOut = ["dynamics", "measured", ...shared.map(({ name }) => name)].map((name) => [name, null]);
  const options = await optionsOf("POST /surfaces/{}/dynamic-spectrum", Object.fromEntries(leftOut));
  async function run(body, texts) {
    const { id } = await post(`${path}/dynamic-spectrum`, { ...typed(shared, query), ...body });
    go(hrefWith({ ...Object.fromEntries(options.map(({ name }) => [name, texts[name]])), job: id }));
  }
  return requestForm("Run", options, run, { first: ["kelvin", "picoseconds"], texts: query });
}
