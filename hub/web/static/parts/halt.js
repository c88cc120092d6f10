/** @import { HaltReport } from "../types.js" */
import { post } from "../lib/api.js";
import { Cell } from "../lib/cell.js";
import { fill, h } from "../lib/dom.js";
import { plural, sentence } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button, confirm, toast } from "../lib/ui.js";
import { fleet, halted } from "../lib/updates.js";

const NAMED = 5;

/** The nodes that did not confirm this tab's last halt, each with why and with which connection of its. */
const doubts = new Cell(/** @type {Map<string, {reason: string, since?: string}>} */ (new Map()));

/** @type {(items: string[]) => string} */
const some = (items) => items.slice(0, NAMED).join(", ") + (items.length > NAMED ? ` and ${items.length - NAMED} more` : "");

/** Halts one node, or with no name everything. It asks no question first. */
export async function halt(/** @type {string} */ node = "") {
  /** @type {HaltReport} */
  const report = await post("/halt", { node }).catch((error) => {
    throw new Error(`The halt is not confirmed. ${sentence(error)}`);
  });
  if (!node) {
    doubts.set(new Map(report.unconfirmed.map((u) => [u.node, { reason: u.reason, since: fleet.value?.get(u.node)?.since }])));
  } else if (report.unconfirmed.length) {
    toast(`${node} has not confirmed (${report.unconfirmed[0].reason}). It gets the halt first when it connects.`);
  }
  toast(report.warning);
}

/** Ends the halt of one node, or with no name of all. */
export async function resume(/** @type {string} */ node = "") {
  const warning = h("p", "muted", "Outputs can be set again, and reflexes whose conditions hold will act at once.");
  if (!(await confirm(`Resume ${node || "every node"}?`, "Resume", warning))) return;
  /** @type {HaltReport} */
  const { unconfirmed } = await post("/resume", { node });
  doubts.set(new Map());
  if (unconfirmed.length) toast(`Still halted until they connect: ${some(unconfirmed.map((u) => `${u.node} (${u.reason})`))}.`);
}

export const haltButton = () =>
  button([icon("halt"), "Halt"], halt, {
    class: "danger halt",
    title: "Put every output in its safe state, and stop every agent",
  });

/** Lists the nodes that may not have obeyed. One that has connected since was given the halt before anything else. */
function unconfirmed() {
  return [...(fleet.value?.values() ?? [])].flatMap((node) => {
    const doubt = doubts.value.get(node.name);
    if (!node.online) return `${node.name} (offline)`;
    return doubt && doubt.since === node.since ? `${node.name} (${doubt.reason})` : [];
  });
}

/** @param {AbortSignal} signal */
export function haltBanner(signal) {
  const words = h("p", { class: "grow", role: "alert" });
  const banner = h("div", { class: "banner bad row", id: "halted" }, words, button("Resume", resume));
  const draw = () => {
    banner.hidden = !halted.value;
    const unsure = halted.value ? unconfirmed() : [];
    const text = unsure.length
      ? `Not confirmed by ${plural(unsure.length, "node")}: ${some(unsure)}.`
      : "Outputs stay in their safe state. Readings and alerts go on.";
    if (words.lastChild?.textContent !== text) fill(words, h("strong", "", "Halted. "), text);
  };
  for (const cell of [halted, fleet, doubts]) cell.watch(signal, draw);
  return banner;
}
