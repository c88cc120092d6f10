// Text that a person must be able to read exactly as a machine will.

import { h } from "../lib/dom.js";

/** Characters that show as nothing, pass for a space or reorder their neighbours. */
const UNSEEN = /((?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** Splits text so that each such character is shown by its number. */
export const reveal = (/** @type {string} */ text) =>
  text.split(UNSEEN).map((piece, i) => {
    if (i % 2 === 0) return piece;
    const code = (piece.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
    return h("mark", { title: "An invisible character" }, `U+${code}`);
  });

/** A value as JSON, whose quotes show where each string ends. Its style keeps it in the order that it is stored in. */
export function exact(/** @type {unknown} */ value) {
  const line = JSON.stringify(value) ?? "";
  return h("code", "exact", ...reveal(line.length > 80 && typeof value === "object" ? JSON.stringify(value, null, 2) : line));
}

/** Arguments or data on one line, as KEY=VALUE. */
export function pairs(/** @type {object | null | undefined} */ values) {
  const words = Object.entries(values ?? {}).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return h("code", "exact", ...reveal(words.join(" ")));
}

/**
 * All of a call, with nothing cut short.
 * @type {(node: string, command: string, args: object | null) => HTMLElement}
 */
export function exactCall(node, command, args) {
  const rows = Object.entries(args ?? {}).flatMap(([key, value]) => [
    h("dt", "exact", ...reveal(key)),
    h("dd", "", exact(value)),
  ]);
  const title = h("p", "", h("code", "strong", command), h("span", "muted", " on "), h("strong", "", node));
  return h("div", "call", title, rows.length > 0 && h("dl", "", ...rows));
}
