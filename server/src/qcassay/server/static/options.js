// A request's options, read from the server's OpenAPI document, so that a form has all that its command has.
//
// In a field and in the address an option's value is text. `typed` turns that into what the request takes.

import { capitalised, words } from "./format.js";

// A name ends in its unit, if it has one.
const UNITS = {
  cpu_seconds: "CPU seconds",
  cm1: "cm⁻¹",
  angstrom: "Å",
  bohr: "bohr",
  hartree: "hartree",
  kcal_mol: "kcal/mol",
  gb: "GB",
  fs: "fs",
};
const LABELS = { epsilon: "Tolerance", want: "Wanted chance", max_degree: "Highest degree", optimise: "Optimise with" };
// A comma within brackets, as in 6-31g(d,p), does not end a name.
const NAME = /(?:\([^)]*\)|[^\s,;])+/g;

export const splitNames = (text) => text.match(NAME) ?? [];

const READERS = {
  text: (text) => text,
  choice: (text) => text,
  file: (file) => file,
  switch: (text) => text !== "false",
  number: Number,
  names: splitNames,
  // Whole numbers may be written as atoms are labelled, such as O1 H2.
  integers: (text) => (text.match(/\d+/g) ?? []).map(Number),
  numbers: (text) => splitNames(text).map((word) => (Number.isFinite(Number(word)) ? Number(word) : word)),
  pairs: (text) => Object.fromEntries(text.split(/[,;]/).map((pair) => [...pair.split(/[=:]/), ""].map(unquoted))),
  structure: JSON.parse,
  json: JSON.parse,
};

let fetched;

export function openApi() {
  fetched ??= fetch("openapi.json").then((response) => response.json());
  return fetched.catch(() => {
    fetched = null;
    throw new Error("The server does not answer.");
  });
}

/**
 * The options of a route, such as "POST /surfaces/{}/scan", or of a model, such as "Clusters". A route's are those of
 * its query or, if it has none, of its body. `adjust` maps a name to null, which leaves the option out, or to what the
 * page knows better: its `label`, `hint`, `placeholder`, `choices`, or a `control` made from the option and its text.
 */
export async function optionsOf(source, adjust = {}) {
  const { paths, components } = await openApi();
  const resolved = (schema) => {
    const bare = schema.anyOf?.find(({ type }) => type !== "null") ?? schema.allOf?.[0] ?? schema;
    return { ...(components.schemas[bare.$ref?.split("/").pop()] ?? bare), ...schema };
  };
  const { properties, required = [] } = resolved(components.schemas[source] ?? requestSchema(paths, source));
  return Object.entries(properties)
    .filter(([name]) => adjust[name] !== null)
    .map(([name, schema]) => ({
      ...described(name, resolved(schema)),
      required: required.includes(name),
      ...adjust[name],
    }));
}

/** The values of those options that have a text in `texts`. */
export function typed(options, texts) {
  const given = options.filter(({ name }) => texts[name] != null && texts[name] !== "");
  return Object.fromEntries(given.map(({ name, kind }) => [name, READERS[kind](texts[name])]));
}

/** The server names an option as `--energy-unit`, `energy_unit` or `charge:`. On the page it goes by its label. */
export function inPageWords(message, options) {
  const labels = new Map(options.map(({ name, label }) => [name, `“${label}”`]));
  const mention = /(?<![\w'"/.-])(?:--[a-z][a-z\d-]*|[a-z]+(?:_[a-z\d]+)+|epsilon)(?![\w'"/-]|\.\w)|^[a-z]+(?=: )/g;
  return message.replace(mention, (found) => labels.get(found.replace("--", "").replaceAll("-", "_")) ?? found);
}

function requestSchema(paths, route) {
  const [verb, wanted] = route.split(" ");
  const path = Object.keys(paths).find((each) => each.replace(/\{\w+\}/g, "{}") === `/v1${wanted}`);
  const { parameters = [], requestBody } = paths[path][verb.toLowerCase()];
  const query = parameters.filter((parameter) => parameter.in === "query");
  if (query.length === 0) return Object.values(requestBody.content)[0].schema;
  return {
    properties: Object.fromEntries(query.map(({ name, schema }) => [name, schema])),
    required: query.filter(({ required }) => required).map(({ name }) => name),
  };
}

function described(name, schema) {
  const unit = Object.keys(UNITS).find((ending) => name.endsWith(`_${ending}`));
  const label = unit ? `${words(name.slice(0, -unit.length - 1))} (${UNITS[unit]})` : words(name);
  return { name, label: LABELS[name] ?? capitalised(label), hint: schema.description, kind: kindOf(schema), schema };
}

function kindOf(schema) {
  const { type, items, properties } = schema;
  if (schema.enum) return "choice";
  if ((items ?? schema).format === "binary") return "file";
  if (type === "array") return { string: "names", integer: "integers", number: "numbers" }[items?.type] ?? "json";
  if (type === "object") return properties?.coordinates_angstrom ? "structure" : properties ? "json" : "pairs";
  return { boolean: "switch", integer: "number", number: "number" }[type] ?? "text";
}

const unquoted = (text) => text.replace(/[{}"\s]/g, "");
