/** @import { NodeState } from "../types.js" */
import { url } from "../lib/api.js";
import { h } from "../lib/dom.js";

export const nodeURL = (/** @type {string} */ name) => url`#/node/${name}`;

export const nodeLink = (/** @type {string} */ name) => h("a", { href: nodeURL(name) }, name);

/** How a node stands, as a dot and in words. */
export function nodeState(/** @type {NodeState} */ { online, halted }) {
  if (!online) return h("span", "state", halted ? "offline, halted" : "offline");
  return halted ? h("span", "state bad", "halted") : h("span", "state good", "online");
}
