// Shows the view of the current address.

import { here, redraw } from "./address.js";
import { empty, eventually, failure, loading } from "./components/states.js";
import { fill, h } from "./dom.js";
import { identify, redeem, signOut } from "./session.js";
import { token } from "./token.js";
import { apiView } from "./views/api.js";
import { newStudyView } from "./views/new_study.js";
import { newSurfaceView } from "./views/new_surface.js";
import { racesView, raceView } from "./views/races.js";
import { signInView } from "./views/sign_in.js";
import { studiesView } from "./views/studies.js";
import { studyView } from "./views/study.js";
import { surfaceView } from "./views/surface.js";
import { surfacesView } from "./views/surfaces.js";
import { tableView } from "./views/table.js";
import { tablesView } from "./views/tables.js";
import { workersView } from "./views/workers.js";

// A view takes the named parts of its path, its `query`, a `signal` that aborts when the reader leaves it,
// and `slowly`, through which it awaits the part that may take a while.
const ROUTES = [
  [/^\/studies$/, studiesView],
  [/^\/studies\/new$/, newStudyView],
  [/^\/studies\/(?<id>\w+)(?:\/(?<tab>\w+))?$/, studyView],
  [/^\/races$/, racesView],
  [/^\/races\/(?<id>\w+)$/, raceView],
  [/^\/tables$/, tablesView],
  [/^\/tables\/(?<id>\w+)(?:\/(?<tab>\w+))?$/, tableView],
  [/^\/surfaces$/, surfacesView],
  [/^\/surfaces\/new$/, newSurfaceView],
  [/^\/surfaces\/(?<id>\w+)(?:\/(?<tab>\w+))?$/, surfaceView],
  [/^\/workers$/, workersView],
  [/^\/api$/, apiView],
];

const main = document.querySelector("main");
const account = document.querySelector("#account");
let visit = new AbortController();
let shownPath;

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const refusal = await followSignInLink();
  const { path, query } = here();
  const [pattern, found] = ROUTES.find(([pattern]) => pattern.test(path)) ?? [/^/, notFoundView];
  const view = token() || found === apiView ? found : signInView;

  for (const link of document.querySelectorAll(".top nav a"))
    link.ariaCurrent = `#${path}`.startsWith(link.hash) ? "page" : null;
  account.hidden = !token();
  document.querySelector("dialog")?.close();
  main.ariaBusy = "true";
  // A view that comes quickly replaces the last one without a flash.
  const timer = setTimeout(() => signal.aborted || path === shownPath || fill(main, loading()), 250);
  // When only the query changes, the old content stays until the new is whole, and with it the focus and the scroll.
  const slowly = path === shownPath ? (part) => part.catch(failure) : eventually;
  const content = await identify()
    .then(({ user, roles }) => {
      fill(account.firstChild, user, roles?.join() === "read" && " (read only)");
      return view({ ...pattern.exec(path).groups, query, signal, slowly, refusal });
    })
    .catch(failure);
  clearTimeout(timer);
  if (signal.aborted) return;

  // Another view inherits nothing from this one.
  if (path !== shownPath) main.replaceChildren();
  fill(main, content).ariaBusy = null;
  document.title = [main.querySelector("h1")?.textContent, "qcassay"].filter(Boolean).join(" · ");
  if (path !== shownPath) scrollTo(0, 0);
  if (shownPath && !main.contains(document.activeElement)) main.focus({ preventScroll: true });
  shownPath = path;
}

/** The code leaves the address, and so the history, before it is used. Returns the error if it is refused. */
async function followSignInLink() {
  const code = /^#sign-in=(.*)/.exec(location.hash)?.[1];
  if (code === undefined) return;
  history.replaceState(null, "", "#/studies");
  return redeem(code).catch((error) => error);
}

const notFoundView = async () => empty("There is no such page", h("a", { href: "#/studies" }, "Go to the studies"));

account.querySelector("button").addEventListener("click", () => {
  signOut();
  redraw();
});
addEventListener("hashchange", show);
show();
