// Elements are built here and nowhere from markup, so users' text can only ever be text.

/** `h("a.button", { href, onclick }, "Open")`. The attributes may be left out, and children may be nested lists. */
export const h = (selector, ...rest) => {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return build(element, ...rest);
};

export const svg = (tag, ...rest) => build(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

/** Replaces an element's children. The keyboard's focus, and what was unfolded, pass to their like among the new. */
export function fill(element, ...children) {
  const all = (selector) => [...element.querySelectorAll(selector)];
  const focused = element.contains(document.activeElement) && identity(document.activeElement);
  const unfolded = all("details[open]:not(.menu) > summary").map(identity);
  element.replaceChildren(...nodes(children));
  for (const summary of all("summary")) summary.parentElement.open ||= unfolded.includes(identity(summary));
  const controls = focused ? all("a, button, input, select, summary") : [];
  controls.find((control) => identity(control) === focused)?.focus({ preventScroll: true });
  return element;
}

/** Text in which `backticks` mark code. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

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
