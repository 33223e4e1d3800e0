// Fields and forms for a request's options.

import { h, prose } from "../dom.js";
import { capitalised, words } from "../format.js";
import { inPageWords, typed } from "../options.js";
import { checkbox, field, form, input, number, select } from "./controls.js";
import { filesInput, structureInput } from "./file_inputs.js";

/**
 * A form with a field for each of `options`, which come from `optionsOf`; `layout` is that of `optionFields`.
 * `submit` gets the request's body, which is form data if the request takes files, and then the fields' texts.
 */
export function requestForm(label, options, submit, layout) {
  const send = (data) => {
    const given = options.filter(({ name }) => data.has(name)).map(({ name }) => [name, data.get(name)]);
    const texts = Object.fromEntries(given);
    return submit(options.some(({ kind }) => kind === "file") ? data : typed(options, texts), texts);
  };
  return form(label, withPageWords(options, send), optionFields(options, layout));
}

/** The same action, but its error names options as the page does. */
export function withPageWords(options, run) {
  return async (...given) => {
    try {
      return await run(...given);
    } catch (error) {
      throw new Error(inPageWords(error.message, options));
    }
  };
}

/** Those that are required or named in `first`, in that order, and the rest folded. `texts` fill them in. */
export function optionFields(options, { first = [], texts = {} } = {}) {
  const shown = new Set([...options.filter(({ required }) => required), ...named(options, first)]);
  const rest = options.filter((option) => !shown.has(option));
  return [optionGrid([...shown], texts), foldedOptions("More options", rest, texts)];
}

export const named = (options, names) => names.flatMap((name) => options.filter((option) => option.name === name));

export const optionGrid = (options, texts = {}) =>
  h(
    "div.options",
    options.map((option) => optionField(option, texts[option.name])),
  );

/** It opens by itself if any has a value, so that none acts unseen. */
export const foldedOptions = (title, options, texts = {}) =>
  options.length > 0 &&
  h("details.more", { open: options.some(({ name }) => texts[name]) }, h("summary", title), optionGrid(options, texts));

export function optionField(option, text) {
  const { name, label, kind, schema } = option;
  const hint = option.hint && prose(option.hint);
  if (kind === "switch" && schema.default === false && !option.choices)
    return field(checkbox(label, name, { value: "true", checked: Boolean(text) && text !== "false" }), null, hint);
  return field(label, (option.control ?? controlOf)(option, text), hint);
}

function controlOf({ name, kind, schema, required, choices, placeholder }, value) {
  if (choices || kind === "choice" || kind === "switch") return select(name, choices ?? choicesOf(schema), value);
  if (kind === "file") return filesInput(name, { required, multiple: schema.type === "array" });
  if (kind === "structure") return structureInput(name, value);
  const usual = kind === "pairs" ? "such as H=D, 3=18" : [schema.default].flat().join(", ");
  const attributes = { value, required, placeholder: placeholder ?? usual };
  if (kind !== "number") return input(name, { ...attributes, maxlength: schema.maxLength });
  const [min, max] = [schema.minimum ?? schema.exclusiveMinimum, schema.maximum ?? schema.exclusiveMaximum];
  return number(name, { ...attributes, min, max, step: schema.type === "integer" ? 1 : "any" });
}

/** The default is the empty text, and so stays out of the address. */
function choicesOf(schema) {
  const label = (value) => (typeof value === "boolean" ? (value ? "Yes" : "No") : capitalised(words(String(value))));
  const others = (schema.enum ?? [true, false]).filter((value) => value !== schema.default);
  const usual = schema.default == null ? "Automatic" : label(schema.default);
  return [["", usual], ...others.map((value) => [String(value), label(value)])];
}
