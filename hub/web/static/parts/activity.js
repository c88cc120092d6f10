// What a node does by itself: its reflexes, and its events.

/** @import { NodeEvent, Reflex, Step } from "../types.js" */
import { is, list, url } from "../lib/api.js";
import { h, keyed } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { badge, button, confirm, section, trouble } from "../lib/ui.js";
import { follow } from "../lib/updates.js";
import { call, run } from "./call.js";
import { pairs, reveal } from "./exact.js";

const MAX_EVENTS = 50;

/** @type {Record<string, string>} */
const TONES = { active: "good", waiting: "warn", unconfirmed: "warn", unavailable: "warn", stopped: "bad", invalid: "bad" };

/** @type {(reflex: Reflex, remove: () => unknown) => HTMLElement} */
function reflexRow(reflex, remove) {
  const step = (/** @type {Step} */ { command, args }) => h("div", "", h("code", "", `${command} `), pairs(args));
  const terms = /** @type {const} */ (["on", "every", "cron", "when", "for", "do", "clear", "undo", "cooldown"]).flatMap(
    (key) => {
      const given = reflex[key];
      if (!given) return [];
      return [
        h("dt", "", key),
        h("dd", "", ...(Array.isArray(given) ? given.map(step) : [h("code", "exact", ...reveal(given))])),
      ];
    },
  );
  const removal = reflex.pushed && button("Remove", remove, { class: "quiet", "aria-label": `Remove ${reflex.id}` });
  const head = h("div", "row", h("h3", "", reflex.id), badge(reflex.status, TONES[reflex.status]), h("span", "grow"), removal);
  return h("li", "", head, h("dl", "", ...terms), reflex.problem && h("p", "notice bad", reflex.problem));
}

/**
 * Returns the section, and the function that tells it of events. Listing reflexes is a command,
 * which goes on the audit trail, so it is repeated only when one of them has made an event.
 * @type {(node: string, signal: AbortSignal) => {element: HTMLElement, hear: (events: NodeEvent[]) => void}}
 */
export function reflexes(node, signal) {
  const [rows, problem] = [h("ul", "card rows"), trouble()];
  const none = h("p", { class: "card muted", hidden: true });
  const remove = async (/** @type {string} */ id) => {
    if (!(await confirm(`Remove the reflex ${id}?`, "Remove"))) return;
    await call(node, "reflex.remove", { id });
    refresh();
  };
  const show = keyed(rows, (/** @type {Reflex} */ reflex) => reflexRow(reflex, () => remove(reflex.id)));
  /** @type {Reflex[]} */
  let known = [];
  const refresh = follow({ signal, report: problem.report }, async () => {
    const result = await run(node, "reflex.list", {}).catch((error) =>
      is(error, "offline") ? undefined : Promise.reject(error),
    );
    known = Array.isArray(result?.data) ? result.data : [];
    show(known);
    none.hidden = known.length > 0;
    none.textContent = result
      ? "None yet. A reflex acts on the device itself, with no hub and no model: write one in its edge.yaml, or ask for one in chat."
      : "They go on working while the node is offline, but cannot be listed.";
  });
  return {
    element: section("Reflexes", button("Refresh", refresh, { class: "quiet" }), problem.element, rows, none),
    hear: (events) => events.some((event) => known.some(({ id }) => event.name.startsWith(id))) && refresh(),
  };
}

/** @type {(node: string, signal: AbortSignal, heard?: (events: NodeEvent[]) => void) => HTMLElement} */
export function events(node, signal, heard) {
  const [rows, problem] = [h("ul", { class: "card rows events", tabindex: 0, "aria-label": "Latest events" }), trouble()];
  const none = h(
    "p",
    { class: "card muted", hidden: true },
    "None yet. Reflexes, cameras and ",
    h("code", "", "tendril-edge emit"),
    " make them.",
  );
  const show = keyed(rows, (/** @type {NodeEvent} */ { time, estimated, name, data }) =>
    h(
      "li",
      "",
      h("time", "muted small", estimated && "about ", moment(time, true)),
      h("p", "", h("strong", "", name), " ", pairs(data)),
    ),
  );
  /** @type {NodeEvent[]} */
  let known = [];
  let after = "";
  follow({ signal, report: problem.report, topics: [`events:${node}`] }, async () => {
    /** @type {NodeEvent[]} */
    const fresh = await list(url`/events?node=${node}&limit=${MAX_EVENTS}&after=${after}`, signal);
    after = fresh.at(-1)?.id ?? after;
    known = [...fresh.toReversed(), ...known].slice(0, MAX_EVENTS);
    show(known);
    none.hidden = known.length > 0;
    heard?.(fresh);
  });
  return section("Events", false, problem.element, rows, none);
}
