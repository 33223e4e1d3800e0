// Fields, forms and buttons.

import { go, hrefWith } from "../address.js";
import { fill, h } from "../dom.js";
import { problem } from "./states.js";

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

export const number = (name, attributes) => input(name, { type: "number", step: "any", ...attributes });

export const checkbox = (label, name, attributes) =>
  h("label.check", input(name, { type: "checkbox", ...attributes }), label);

/** `choices` maps values to labels, or lists them, each as a value or as a value and its label. */
export function select(name, choices, chosen = "") {
  const listed = Array.isArray(choices) ? choices : Object.entries(choices);
  const pairs = listed.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return h(
    "select",
    { name },
    pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/** Fields whose values go into the address as they change. A change goes back to the first page. */
export function filters(...fields) {
  const onchange = ({ target }) =>
    target.reportValidity() && go(hrefWith({ [target.name]: target.value, offset: null, panel: null }));
  return h("div.filters", { onchange }, fields);
}

/** `submit` gets the fields that were filled in, as form data. Its error is shown beside the button. */
export function form(label, submit, ...fields) {
  const [send, trouble] = [h("button.primary", label), h("div")];
  const onsubmit = (event) => {
    event.preventDefault();
    const data = new FormData();
    for (const [name, value] of new FormData(event.target))
      if (value !== "" && value.name !== "") data.append(name, value);
    attempt(send, trouble, () => submit(data));
  };
  return h("form.stack", { onsubmit }, fields, trouble, h("div.row", send));
}

/** A button that is busy while its action runs, and shows the error if that fails. */
export function action(label, run, style = "") {
  const trouble = h("span");
  const button = h(
    `button${style && "."}${style}`,
    { type: "button", onclick: () => attempt(button, trouble, run) },
    label,
  );
  return [button, trouble];
}

async function attempt(button, trouble, run) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  fill(trouble);
  try {
    await run();
  } catch (error) {
    fill(trouble, problem(error.message));
  }
  button.ariaBusy = null;
}
