// Fields, forms and buttons.

import { go, hrefWith } from "../address.js";
import { fill, h } from "../dom.js";
import { problem } from "./states.js";

let fields = 0;

/** `control` may be a list, whose first element the label names. A checkbox stands as the label, with no control. */
export function field(label, control, hint) {
  const id = `field-${fields++}`;
  const named = control ? [control].flat()[0] : label.firstChild;
  named.id = id;
  if (hint) named.setAttribute("aria-describedby", `${id}-hint`);
  return h(
    "div.field",
    control ? h("label", { for: id }, label) : label,
    control,
    hint && h("small", { id: `${id}-hint` }, hint),
  );
}

export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

export const number = (name, attributes) => input(name, { type: "number", step: "any", ...attributes });

export const checkbox = (label, name, attributes) =>
  h("label.check", input(name, { type: "checkbox", ...attributes }), label);

/**
 * `choices` maps values to labels, or lists them, each as a value or as a value and its label.
 * A `chosen` value that is not among them is added, since it acts all the same.
 */
export function select(name, choices, chosen = "") {
  const listed = Array.isArray(choices) ? choices : Object.entries(choices);
  const pairs = listed.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  if (chosen && !pairs.some(([value]) => value === chosen)) pairs.push([chosen, chosen]);
  return h(
    "select",
    { name },
    pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/** `panels` maps labels to their content, of which one shows at a time. What is typed in the others stays. */
export function switcher(label, panels, chosen = Object.keys(panels)[0]) {
  const sets = new Map(Object.entries(panels).map(([title, content]) => [title, h("fieldset.stack", content)]));
  function show(shown) {
    for (const [title, set] of sets) set.hidden = set.disabled = title !== shown;
  }
  show(chosen);
  const radio = (value) =>
    h("label", input(label, { type: "radio", value, checked: value === chosen, onchange: () => show(value) }), value);
  return [
    h("div.switcher", { role: "radiogroup", "aria-label": label }, [...sets.keys()].map(radio)),
    [...sets.values()],
  ];
}

/** Hands `react` each valid change of a named field within `content`, as its name and its text. */
export function onEdit(content, react) {
  const text = ({ type, checked, value }) => (type === "checkbox" && !checked ? "" : value);
  const onchange = ({ target }) => target.name && target.reportValidity() && react(target.name, text(target));
  return h("div.stack.close", { onchange }, content);
}

/** Fields whose values go into the address as they change. A change goes back to the first page. */
export const filters = (...content) =>
  onEdit(h("div.filters", content), (name, text) => go(hrefWith({ [name]: text, offset: null, panel: null })));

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
  const made = h("form.stack", { onsubmit }, fields, trouble, h("div.row", send));
  // The browser cannot point at a faulty field that is folded away.
  made.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  return made;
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
