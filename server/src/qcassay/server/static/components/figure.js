// Draws the figures that the server describes, and saves them.

import { go } from "../address.js";
import { fill, h } from "../dom.js";
import { save } from "../files.js";
import { action } from "./controls.js";
import { cardHeading } from "./layout.js";
import { problem } from "./states.js";

const PNG_SCALE = 4;
const tooltip = document.querySelector("#tooltip");

/** `link` turns a clicked point's target into an address. The card's `show` replaces its figure. */
export function figureCard(figure, link, ...below) {
  const plot = h("div.plot", { role: "img", "aria-label": `${figure.title}. ${figure.caption}` });
  plot.style.minHeight = `${figure.spec.height + 50}px`;
  let drawn = Promise.resolve();
  let width = 0;

  // One drawing at a time, each off the page until it is complete.
  function draw() {
    drawn = drawn
      .then(async (earlier) => {
        const canvas = h("div");
        const { view } = await embed(canvas, { ...figure.spec, width });
        view.addEventListener("click", (event, item) => link && item?.datum?.target && go(link(item.datum.target)));
        earlier?.finalize();
        fill(plot, canvas);
        return view;
      })
      .catch((error) => void fill(plot, problem(`The figure cannot be drawn: ${error.message}`)));
  }
  new ResizeObserver(() => {
    if (plot.clientWidth === 0 || plot.clientWidth === width) return;
    width = plot.clientWidth;
    draw();
  }).observe(plot);

  // A saved figure has its title, its names in full, and the described width, whatever the window's.
  const saver = (suffix, render) => async () => {
    const { view } = await embed(h("div"), { ...figure.spec, ...figure.saved });
    save(await render(view), `${figure.title}.${suffix}`);
    view.finalize();
  };
  const savers = [
    action(
      "SVG",
      saver("svg", (view) => view.toSVG()),
      "small",
    ),
    action("PNG", saver("png", toPng), "small"),
  ];
  const card = h(
    "figure.card",
    cardHeading(figure.title, savers),
    plot,
    below,
    h("figcaption.caption", figure.caption),
  );
  card.show = (next) => {
    figure = next;
    if (width > 0) draw();
    return drawn;
  };
  return card;
}

export const figureGrid = (figures, link) =>
  h(
    "div.figures",
    figures.map((figure) => figureCard(figure, link)),
  );

async function embed(element, spec) {
  await import("../vega.js");
  // With `ast`, Vega interprets its expressions, and so needs no `eval`.
  const options = { mode: "vega", renderer: "svg", ast: true, actions: false, defaultStyle: false, tooltip: showTip };
  return window.vegaEmbed(element, structuredClone(spec), options);
}

async function toPng(view) {
  const canvas = await view.toCanvas(PNG_SCALE);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function showTip(handler, event, item, text) {
  fill(tooltip, text).hidden = !text;
  if (!text) return;
  tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8)}px`;
  tooltip.style.top = `${event.clientY + 16}px`;
}

addEventListener("hashchange", () => (tooltip.hidden = true));
