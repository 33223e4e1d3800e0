// Choosing among the methods that the server and its workers have.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { splitNames } from "../options.js";
import { checkbox, field, input } from "./controls.js";

/** Its fields are named `methods`; `chosenMethods` reads them. */
export async function methodChooser() {
  const engines = (await get("/methods"))
    // One that ends in ID stands for a surface or a pair potential, which has to be named.
    .map((engine) => ({ ...engine, examples: engine.examples.filter((name) => !name.endsWith(":ID")) }))
    .filter(({ examples }) => examples.length > 0);
  const offered = ({ engine, examples, workers }) =>
    h(
      "div.engine",
      h("span.caption", h("strong", engine), h("span", workers ? counted(workers, "worker") : "no worker now")),
      h(
        "div.choices",
        examples.map((value) => checkbox(value, "methods", { value })),
      ),
    );
  const lacking = ({ examples, install }) => h("li", `${examples[0]}: `, h("code", install));
  const absent = engines.filter(({ found }) => !found);
  return [
    h(
      "fieldset",
      h("legend", "Methods, or none to have them chosen"),
      engines.filter(({ found }) => found).map(offered),
    ),
    absent.length > 0 &&
      h("details.caption", h("summary", "Not installed on any worker"), h("ul.bullets", absent.map(lacking))),
    field(
      "Other methods",
      input("methods"),
      "Any functional and basis, such as r2scan/def2-tzvp; with +cp or +solvent:water; or a surface, as pip:ID.",
    ),
  ];
}

export const chosenMethods = (data) => [...new Set(data.getAll("methods").flatMap(splitNames))];
