// Content that keeps itself up to date.

import { fill, h } from "../dom.js";
import { problem } from "./states.js";

const POLL_MILLISECONDS = 1000;

/**
 * Loads a value again and again, until the reader leaves or the value is `settled`. `trouble` says when that fails.
 * It pauses while the tab is out of sight, unless something waits for it `inBackground`.
 *
 * `show` gives a place that holds `draw(value)`, and `watch` calls `react(value)`, whenever the `part` of the value
 * that they name has changed. So a button is not replaced under the pointer merely because a count has risen.
 */
export async function follow(signal, load, settled = () => false, { inBackground = false } = {}) {
  const watchers = [];
  const followed = {
    value: await load(),
    trouble: h("div"),
    watch(react, part = (value) => value) {
      watchers.push({ react, part, seen: JSON.stringify(part(followed.value)) });
    },
    async show(draw, part) {
      const place = h("div.stack");
      // By turns, so that an older drawing never replaces a newer.
      const first = (async () => fill(place, await draw(followed.value)))();
      followed.watch(async (value) => fill(await first, await draw(value)), part);
      return first;
    },
  };

  async function refresh() {
    followed.value = await load();
    for (const watcher of watchers) {
      const now = JSON.stringify(watcher.part(followed.value));
      if (now !== watcher.seen && !signal.aborted) await watcher.react(followed.value);
      watcher.seen = now;
    }
  }
  (async () => {
    while (!settled(followed.value) || followed.trouble.firstChild) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      if (signal.aborted) return;
      if (document.hidden && !inBackground) continue;
      try {
        await refresh();
        fill(followed.trouble);
      } catch (error) {
        const message = `${error.message.replace(/\.?$/, ".")} This may be out of date; trying again.`;
        if (!followed.trouble.firstChild) fill(followed.trouble, problem(message));
      }
    }
  })();
  return followed;
}

/** Draws what `load` gives, and again whenever that changes. */
export async function live(signal, load, draw, settled) {
  const followed = await follow(signal, load, settled);
  return h("div.stack", followed.trouble, await followed.show(draw));
}
