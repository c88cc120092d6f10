import { svg } from "/static/lib/dom.js";

/** @import { Ability } from "../abilities/index.js" */

/** Finds a part of index.html. @param {string} selector */
export const element = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {Ability} ability */
export const iconOf = ({ icon }) => svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: icon }));

/** Leaves text that is already right alone, so that a screen reader does not repeat it. @param {Element} target */
export function setText(target, text = "") {
  if (target.textContent !== text) target.textContent = text;
}
