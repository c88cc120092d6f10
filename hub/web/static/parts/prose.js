// The little Markdown that models lean on. Links and pictures stay as they were
// written: a model can be talked into putting a secret in a URL.

import { h } from "../lib/dom.js";

const inline = (/** @type {string} */ text) =>
  text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((piece, i) => {
    if (i % 2 === 0) return piece;
    return piece.startsWith("`") ? h("code", "", piece.slice(1, -1)) : h("strong", "", piece.slice(2, -2));
  });

function blocks(/** @type {string} */ text) {
  /** @type {HTMLElement[]} */
  const all = [];
  /** The paragraph or list that the next line may belong to. @type {HTMLElement | undefined} */
  let open;
  for (const line of text.split("\n")) {
    const [, bullet, ordinal, hashes, rest = line] = line.match(/^(?: {0,8}(?:([-*])|(\d{1,4})\.)|(#{1,6})) (.*)/) ?? [];
    const tag = bullet ? "ul" : ordinal ? "ol" : hashes ? "h3" : "p";
    if (!line.trim()) {
      open = undefined;
      continue;
    }
    if (open?.localName !== tag || hashes) {
      open = h(tag, { start: ordinal });
      all.push(open);
    } else if (tag === "p") {
      open.append("\n");
    }
    open.append(...(bullet || ordinal ? [h("li", "", ...inline(rest))] : inline(rest)));
  }
  return all;
}

export function prose(/** @type {string} */ text) {
  const parts = text.split(/^```.*\n?/m).flatMap((part, i) => (i % 2 ? h("pre", "", part.trimEnd()) : blocks(part)));
  const element = h("div", "prose");
  for (const part of parts) element.append(part);
  return element;
}
