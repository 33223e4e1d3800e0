// Choosing among the public benchmark sets.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { checkbox, field, input } from "./controls.js";
import { loading, problem } from "./states.js";

/** Its fields are named `sets`. They load when it first shows, since the server may have to download them. */
export function setChooser() {
  const list = h("div.sets", loading("Fetching the sets…"));
  function narrow({ target }) {
    const words = target.value.toLowerCase().split(/\s+/);
    for (const row of list.querySelectorAll(".field"))
      row.hidden =
        !row.querySelector(":checked") && !words.every((word) => row.textContent.toLowerCase().includes(word));
  }
  const row = ({ name, kind, description, tasks, atoms, elements }) =>
    field(
      checkbox(name, "sets", { value: name }),
      null,
      `${description} · ${kind} · ${counted(tasks, "task")} · up to ${atoms[1]} atoms of ${elements.join(" ")}`,
    );
  const observer = new IntersectionObserver(([{ isIntersecting }]) => {
    if (!isIntersecting) return;
    observer.disconnect();
    get("/sets").then(
      (sets) => fill(list, sets.map(row)),
      (error) => fill(list, problem(error.message)),
    );
  });
  observer.observe(list);
  return [
    field("Find a set", input(null, { type: "search", placeholder: "such as barrier", oninput: narrow })),
    list,
    h("p.caption", "From GSCDB137, by Jiashu Liang, Martin Head-Gordon and each set's authors, under CC BY 4.0."),
  ];
}
