// A ball-and-stick model that turns with the pointer or the arrow keys.

import { fill, h, svg } from "../dom.js";
import { save } from "../files.js";
import { action } from "./controls.js";
import { cardHeading } from "./layout.js";

const RADIANS_PER_PIXEL = 0.01;
const KEY_PIXELS = { ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [0, -15], ArrowDown: [0, 15] };
const MOST_LABELLED_ATOMS = 60;

/** With `xyz`, the card offers that text as a file. */
export const moleculeCard = (title, { molecule, xyz }, caption = "") =>
  h(
    "section.card",
    cardHeading(title, xyz && action("XYZ", () => save(xyz, `${title}.xyz`), "small")),
    viewer(molecule),
    h("p.caption", `${caption} Drag it, or use the arrow keys, to turn it.`),
  );

function viewer({ atoms, bonds, contacts }) {
  let positions = atoms.map((atom) => atom.position_angstrom);
  const reach = Math.max(0.9, ...positions.map((position) => Math.hypot(...position))) + 0.55;
  const scene = svg("g", { "font-size": Math.max(13, Math.min(6 * reach, 22)) });

  function turn(right, down) {
    const rotate = (a, b, angle) => [
      a * Math.cos(angle) + b * Math.sin(angle),
      b * Math.cos(angle) - a * Math.sin(angle),
    ];
    positions = positions.map(([x, y, z]) => {
      [x, z] = rotate(x, z, right * RADIANS_PER_PIXEL);
      [y, z] = rotate(y, z, -down * RADIANS_PER_PIXEL);
      return [x, y, z];
    });
    const labelled = atoms.length <= MOST_LABELLED_ATOMS;
    const parts = [
      ...atoms.map((atom, index) => ball(atom, positions[index], labelled)),
      ...bonds.map(([a, b]) => stick(atoms[a], atoms[b], positions[a], positions[b], "bond")),
      ...contacts.map(([a, b]) => stick(atoms[a], atoms[b], positions[a], positions[b], "contact")),
    ];
    fill(
      scene,
      parts.sort((a, b) => a.depth - b.depth).map((part) => part.shape),
    );
  }
  turn(25, 25);

  const shine = svg(
    "radialGradient",
    { id: "shine", cx: 0.35, cy: 0.3, r: 0.8 },
    svg("stop", { offset: 0, "stop-color": "white", "stop-opacity": 0.65 }),
    svg("stop", { offset: 0.45, "stop-color": "white", "stop-opacity": 0.1 }),
    svg("stop", { offset: 1, "stop-color": "black", "stop-opacity": 0.3 }),
  );
  const controls = {
    tabindex: 0,
    role: "img",
    "aria-label": "The structure in three dimensions. The arrow keys turn it.",
    onpointerdown: (event) => event.currentTarget.setPointerCapture(event.pointerId),
    onpointermove: (event) => event.buttons === 1 && turn(event.movementX, event.movementY),
    onkeydown(event) {
      if (!KEY_PIXELS[event.key]) return;
      event.preventDefault();
      turn(...KEY_PIXELS[event.key]);
    },
  };
  return h(
    "div.molecule",
    controls,
    svg("svg", { viewBox: `${-reach} ${-reach} ${2 * reach} ${2 * reach}` }, shine, scene),
  );
}

const ballRadius = (atom) => 0.14 + 0.28 * atom.radius_angstrom;

function ball(atom, [x, y, depth], labelled) {
  const circle = (colour) => svg("circle", { cx: x, cy: -y, r: ballRadius(atom), fill: colour });
  const label = labelled && text(x, y, atom.label);
  return { depth, shape: svg("g", svg("title", atom.label), circle(atom.colour), circle("url(#shine)"), label) };
}

/** It runs between the two balls' surfaces, so that it covers neither whatever the order of drawing. */
function stick(first, second, from, to, kind) {
  const length = Math.hypot(...from.map((value, axis) => to[axis] - value));
  const at = (distance) => from.map((value, axis) => value + ((to[axis] - value) * distance) / length);
  const [[x1, y1], [x2, y2]] = [at(0.9 * ballRadius(first)), at(length - 0.9 * ballRadius(second))];
  const title = svg("title", `${first.label}–${second.label}: ${length.toFixed(3)} Å`);
  const line = svg("line", { class: kind, x1, y1: -y1, x2, y2: -y2 }, title);
  const measure = kind === "contact" && text((x1 + x2) / 2, (y1 + y2) / 2, `${length.toFixed(2)} Å`);
  return { depth: (from[2] + to[2]) / 2, shape: svg("g", line, measure) };
}

const text = (x, y, words) => svg("text", { transform: `translate(${x} ${-y}) scale(0.011)` }, words);
