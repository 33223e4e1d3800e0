// Files on the reader's disk.

import { h } from "./dom.js";

export function save(content, fileName) {
  const href = URL.createObjectURL(new Blob([content]));
  h("a", { href, download: fileName.replace(/[^\p{L}\p{N}.+()-]+/gu, "-") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * A browser will not read a file that has been saved again since it was chosen, and a request that holds one fails
 * as if the network had. The fields that hold such files hear of it, as `fileschanged`.
 */
export async function requireUnchanged(files) {
  const reads = await Promise.allSettled(files.map((file) => file.slice(0, 1).arrayBuffer()));
  const changed = files.filter((file, index) => reads[index].status === "rejected").map((file) => file.name);
  if (changed.length === 0) return;
  for (const field of document.querySelectorAll("input[type=file]"))
    field.dispatchEvent(new CustomEvent("fileschanged", { detail: changed }));
  const [has, it] = changed.length > 1 ? ["have", "them"] : ["has", "it"];
  throw new Error(`${changed.join(", ")} ${has} changed on disk since you chose ${it}. Choose ${it} again.`);
}
