/** @import { AuditEntry, Page } from "../types.js" */
import { get, url } from "../lib/api.js";
import { h, keyed } from "../lib/dom.js";
import { moment, number } from "../lib/format.js";
import { badge, button, empty, heading, matcher, searchBox, trouble } from "../lib/ui.js";
import { follow } from "../lib/updates.js";
import { pairs, reveal } from "../parts/exact.js";
import { nodeLink } from "../parts/state.js";

const FIRST = 200;
const MOST = 5000;
/** How many rows are drawn. The search reaches the rest. */
const MAX_SHOWN = 1000;

/** @type {Record<string, string>} */
const TONES = { halt: "bad", resume: "good", "approval.ask": "warn", "approval.approve": "good", "approval.deny": "bad" };

/** @param {AuditEntry} entry */
function row({ time, action, by, node, command, args, tier, detail, error }) {
  const what = [
    command && h("code", "strong", ...reveal(command)),
    args && pairs(args),
    node && h("span", "", command && "on ", nodeLink(node)),
  ];
  const notes = [by, tier && `${tier} tier`, detail].filter(Boolean).join(" · ");
  return h(
    "li",
    "",
    h("time", { class: "muted small", datetime: time }, moment(time, true)),
    h("p", "", badge(action, error ? "bad" : TONES[action])),
    h(
      "div",
      "",
      h("p", "", ...what.flatMap((part) => (part ? [part, " "] : []))),
      h("p", "muted small", ...reveal(notes)),
      error && h("p", "small failure", ...reveal(error.message)),
    ),
  );
}

/** A call is recorded when it is sent and again when it ends. The first matters only while there is no second. */
function settle(/** @type {AuditEntry[]} */ entries) {
  const ended = new Set(entries.filter((entry) => entry.action === "call").map((entry) => entry.id));
  return entries.filter((entry) => entry.action !== "call.send" || !ended.has(entry.id)).reverse();
}

/** @type {Page} */
export default function auditPage(root, signal) {
  let limit = FIRST;
  /** @type {AuditEntry[]} */
  let entries = [];
  const [rows, problem, search] = [h("ul", "card rows trail"), trouble(), searchBox("Search the trail", draw)];
  const none = empty("list", "Nothing found", h("p", "", "Every command, approval, halt and sign-in is recorded here."));
  const reach = h("p", "grow muted small");
  const more = button("Look further back", () => {
    limit *= 5;
    return refresh();
  });
  root.append(heading("Audit trail", search), problem.element, rows, none, h("div", "row", reach, more));

  const show = keyed(rows, row);
  function draw() {
    const matches = matcher(search.value);
    const found = settle(entries).filter((entry) => matches(JSON.stringify(Object.values(entry))));
    show(found.slice(0, MAX_SHOWN));
    [none.hidden, more.hidden] = [found.length > 0, entries.length < limit || limit >= MOST];
    reach.textContent =
      entries.length < limit ? "" : `From the latest ${number(limit)} entries. The hub's audit folder has them all.`;
  }
  const refresh = follow({ signal, report: problem.report, topics: ["audit"] }, async () => {
    entries = await get(url`/audit?limit=${limit}`);
    draw();
  });
}
