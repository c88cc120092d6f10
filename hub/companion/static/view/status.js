// Shows the parts of the page that belong to a phase.

import { sentence } from "/static/lib/format.js";
import { settings } from "../settings.js";
import { element, setText } from "./dom.js";

/** @import { Phase } from "../phone.js" */

/** @type {Partial<Record<string, [words: string, tone: string]>>} */
const BADGES = {
  connecting: ["Connecting", ""],
  online: ["Connected", "good"],
  halted: ["Halted", "bad"],
  lost: ["Not connected", "warn"],
  pending: ["Waiting", "warn"],
};

/** @param {Phase | 'insecure'} phase @param {string} detail */
export function showStatus(phase, detail) {
  document.body.dataset.phase = phase;
  for (const part of document.querySelectorAll("[data-when]")) {
    part.toggleAttribute("hidden", !part.getAttribute("data-when")?.split(" ").includes(phase));
  }
  const [words, tone] = BADGES[phase] ?? [];
  setText(element("#badge"), words);
  element("#badge").className = `badge ${tone ?? ""}`;
  setText(element("#title"), (words && settings().name) || "Tendril");
  setText(element("#approve"), `tendril nodes approve ${settings().name}`);
  for (const slot of document.querySelectorAll("[data-detail]")) {
    setText(slot, phase === "insecure" ? detail : detail && sentence(detail));
  }
}
