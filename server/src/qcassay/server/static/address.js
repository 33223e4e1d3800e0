// A view's address is `#/path?query`, and holds all of its state.

export function here() {
  const [path, search] = location.hash.slice(1).split("?");
  const start = location.pathname.endsWith("/docs") ? "/api" : "/studies";
  return { path: path || start, query: Object.fromEntries(new URLSearchParams(search)) };
}

/** Empty values are left out. */
export function withQuery(path, query = {}) {
  const search = String(
    new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== "")),
  );
  return search ? `${path}?${search}` : path;
}

export const href = (path, query) => `#${withQuery(path, query)}`;

/** This view's address, with some of its query changed. */
export const hrefWith = (changes) => href(here().path, { ...here().query, ...changes });

export function go(address) {
  if (address === location.hash) redraw();
  else location.hash = address;
}

export const redraw = () => dispatchEvent(new Event("hashchange"));

export const pick = (query, ...names) => Object.fromEntries(names.map((name) => [name, query[name]]));

export const omit = (query, ...names) =>
  Object.fromEntries(Object.entries(query).filter(([name]) => !names.includes(name)));

/** Changes the query without a redraw, in the address and in the page's links to other views under `path`. */
export function amend(path, changes) {
  history.replaceState(null, "", hrefWith(changes));
  for (const link of document.querySelectorAll(`main a[href^="#${CSS.escape(path)}"]`)) {
    const [to, search] = link.hash.slice(1).split("?");
    link.href = href(to, { ...Object.fromEntries(new URLSearchParams(search)), ...changes });
  }
}
