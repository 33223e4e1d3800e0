// Elements are built here and nowhere from markup, so users' text can only ever be text.

/** `h("a.button", { href, onclick }, "Open")`. The attributes may be left out, and children may be nested lists. */
export const h = (selector, ...rest) => {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return build(element, ...rest);
};

export const svg = (tag, ...rest) => build(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

/** Replaces an element's children. Whatever had the keyboard's focus passes it to its like among the new ones. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && identity(document.activeElement);
  element.replaceChildren(...nodes(children));
  const controls = focused ? [...element.querySelectorAll("a, button, input, select")] : [];
  controls.find((control) => identity(control) === focused)?.focus({ preventScroll: true });
  return element;
}

export function save(content, fileName) {
  const href = URL.createObjectURL(new Blob([content]));
  h("a", { href, download: fileName.replace(/[^\p{L}\p{N}.+()-]+/gu, "-") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function build(element, ...children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child !== false && child != null && child !== "");

const identity = (control) => `${control.tagName} ${control.name || control.textContent}`;
