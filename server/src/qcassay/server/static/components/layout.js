// The frames that views are put together from.

import { here, hrefWith } from "../address.js";
import { h } from "../dom.js";

export const heading = (title, about, ...actions) =>
  h("header.heading", h("div", h("h1", title), h("div.about", about)), h("div.row", actions));

export const cardHeading = (title, ...actions) => h("header", h("h2", title), h("div.row", actions));

export const card = (title, ...content) => h("section.card", cardHeading(title), content);

/** `links` maps each tab's label to its address. */
export function tabs(links, current = here().path) {
  const isCurrent = (address) => address.slice(1).split("?")[0] === current;
  return h(
    "nav.tabs",
    { "aria-label": "Views" },
    Object.entries(links).map(([label, href]) => h("a", { href, "aria-current": isCurrent(href) && "page" }, label)),
  );
}

/** Names and their values. One without a value is left out. */
export const facts = (values, style = "facts") =>
  h(
    `dl.${style}`,
    Object.entries(values).map(([name, value]) => value != null && h("div", h("dt", name), h("dd", value))),
  );

export const bullets = (lines) =>
  lines.length > 0 &&
  h(
    "ul.bullets",
    lines.map((line) => h("li", line)),
  );

/** Steps the query's `name` by `size`. */
export function pager(size, more, name = "offset") {
  const first = Number(here().query[name] ?? 0);
  if (!first && !more) return null;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    first > 0 && h("a.button", { href: hrefWith({ [name]: Math.max(first - size, 0) }) }, "Previous"),
    h("span.quiet", `Page ${Math.ceil(first / size) + 1}`),
    more && h("a.button", { href: hrefWith({ [name]: first + size }) }, "Next"),
  );
}
