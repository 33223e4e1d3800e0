// Renaming, hiding, sharing and deleting: the same for a study, a race, a table and a fit.

import { go, redraw } from "../address.js";
import { patch, post, remove } from "../api.js";
import { h } from "../dom.js";
import { isMine, mayChange, maySteer } from "../session.js";
import { action, field, form, input } from "./controls.js";
import { hasEnded } from "./states.js";

/**
 * A menu of what this token may do to the `thing` at `path`, after the `more` that anyone may.
 * Deleting asks first, saying what is `lost`, and then leads to the address `after`.
 * What `followsItsStudy` is hidden and shared with that.
 */
export function manageMenu(path, thing, { after, lost, followsItsStudy }, ...more) {
  const change = (values) => patch(path, values).then(redraw);
  const rename = () =>
    ask(
      "Rename",
      (data) => change({ name: data.get("name") }),
      field("Name", input("name", { value: thing.name, required: true, maxlength: 200 })),
    );
  const confirmDeletion = () =>
    ask("Delete", () => remove(path).then(() => go(after)), h("p", `Delete “${thing.name}” for good? ${lost}`));
  const items = [
    ...more,
    maySteer(thing) && action("Rename…", rename),
    mayChange(thing) && [
      !followsItsStudy &&
        action(thing.private ? "Share with all users" : "Hide from other users", () =>
          change({ private: !thing.private }),
        ),
      action("Delete…", confirmDeletion, "danger"),
    ],
  ].filter(Boolean);
  return items.length > 0 && h("details.menu", h("summary.button", "More"), h("div", items));
}

/** For a job or a campaign, whose `path` has a route that cancels it. */
export const stopButton = (path, thing, then = redraw) =>
  !hasEnded(thing) && mayChange(thing) && action("Stop", () => post(`${path}/cancel`).then(then));

/** Nothing for the reader's own, unless it is hidden. */
export const ownership = (thing) =>
  [!isMine(thing) && thing.owner && `by ${thing.owner}`, thing.private && "private"].filter(Boolean).join(", ");

/** A form in a dialog, which the next redraw closes. With no field to fill in, Enter goes back. */
export function ask(verb, submit, ...fields) {
  const dialog = h("dialog.card", { "aria-label": verb, onclose: () => dialog.remove() }, h("h2", verb));
  const asked = form(verb, submit, fields);
  const autofocus = !asked.querySelector("input");
  asked.lastChild.append(h("button", { type: "button", autofocus, onclick: () => dialog.close() }, "Go back"));
  dialog.append(asked);
  document.body.append(dialog);
  closeMenus();
  dialog.showModal();
}

function closeMenus(clicked = null) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(clicked);
}

addEventListener("click", ({ target }) => closeMenus(target));
addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus());
