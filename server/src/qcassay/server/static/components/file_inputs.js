// Fields that take files.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { input, number } from "./controls.js";
import { problem } from "./states.js";

const MOST_LISTED = 8;

/** With `multiple`, each choice adds to the last, and replaces the files of the same name. */
export function filesInput(name, attributes) {
  const chooser = input(name, { type: "file", ...attributes });
  const listed = h("div.caption");
  let kept = [];

  function keep(files) {
    kept = [...new Map(files.map((file) => [file.name, file])).values()];
    const transfer = new DataTransfer();
    for (const file of kept) transfer.items.add(file);
    chooser.files = transfer.files;
    const names = kept.slice(0, MOST_LISTED).map((file) => file.name);
    const clear = h("button.small", { type: "button", onclick: () => keepOnly([]) }, "Remove all");
    fill(listed, chooser.multiple && kept.length > 0 && [names.join(", "), kept[MOST_LISTED] ? ", … " : " ", clear]);
  }
  function keepOnly(files) {
    keep(files);
    listed.dispatchEvent(new Event("input", { bubbles: true }));
  }
  chooser.addEventListener("change", () => keep([...(chooser.multiple ? kept : []), ...chooser.files]));
  chooser.addEventListener("fileschanged", ({ detail }) => keepOnly(kept.filter(({ name }) => !detail.includes(name))));
  return [chooser, listed];
}

/** The server reads the file, and the field's text is the structure as JSON. */
export function structureInput(name, text) {
  const value = input(name, { type: "hidden" });
  const chooser = input(null, { type: "file", onchange: read });
  const frame = number(null, { min: 1, step: 1, placeholder: "Frame", "aria-label": "Frame", onchange: read });
  const note = h("div.caption");

  function keep(json) {
    value.value = json ?? "";
    const forget = () => {
      chooser.value = "";
      keep();
    };
    const clear = h("button.small", { type: "button", onclick: forget }, "Remove");
    fill(note, json && [`${counted(JSON.parse(json).symbols.length, "atom")} `, clear]);
  }
  async function read() {
    keep();
    if (chooser.files.length === 0) return chooser.setCustomValidity("");
    const data = new FormData();
    data.set("file", chooser.files[0]);
    if (frame.value) data.set("frame", frame.value);
    // Until it has been read, the form cannot be sent without it.
    chooser.setCustomValidity("This file has not been read.");
    try {
      keep(JSON.stringify(await post("/structures/draft", data)));
      chooser.setCustomValidity("");
    } catch (error) {
      fill(note, problem(error.message));
    }
  }
  keep(text);
  return [chooser, frame, value, note];
}
