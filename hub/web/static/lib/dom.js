// Every element is built here, and a string only ever becomes text.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes | string} attributes a string is the class, and a function listens for the event that it is named for
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes || false } : attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes?: Attributes | string, ...children: Child[]) => HTMLElementTagNameMap[K]} */
export const h = (tag, attributes = "", ...children) => build(document.createElement(tag), attributes, children);

/** @type {<K extends keyof SVGElementTagNameMap>(tag: K, attributes: Attributes | string, ...children: Child[]) => SVGElementTagNameMap[K]} */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/**
 * Returns a function that makes parent's children stand for a list. An item whose key
 * is unchanged keeps its element, and with it the focus, a selection or a playing video.
 * @template T
 * @param {Element} parent
 * @param {(item: T) => Element} render
 * @param {(item: T) => unknown} [keyOf]
 */
export function keyed(parent, render, keyOf = (item) => JSON.stringify(item)) {
  /** @type {Map<unknown, Element>} */
  let shown = new Map();
  return (/** @type {T[]} */ items) => {
    const next = new Map(items.map((item) => [keyOf(item), shown.get(keyOf(item)) ?? render(item)]));
    for (const [key, element] of shown) if (!next.has(key)) element.remove();
    let place = parent.firstChild;
    for (const element of next.values()) {
      if (element === place) place = place.nextSibling;
      else parent.insertBefore(element, place);
    }
    shown = next;
  };
}
