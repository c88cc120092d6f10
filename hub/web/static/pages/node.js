/** @import { NodeDetail, Page, Reading, View } from "../types.js" */
import { get, is, request, url } from "../lib/api.js";
import { Cell, scopes } from "../lib/cell.js";
import { fill, h, keyed } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { badge, button, confirm, heading, section, trouble } from "../lib/ui.js";
import { fleet, follow } from "../lib/updates.js";
import { events, reflexes } from "../parts/activity.js";
import { commands } from "../parts/commands.js";
import { halt, resume } from "../parts/halt.js";
import { outputs } from "../parts/outputs.js";
import { readings } from "../parts/readings.js";
import { nodeState } from "../parts/state.js";
import { tile } from "../parts/tile.js";

/** @param {string} name */
async function revoke(name) {
  const warning = h("p", "muted", "The hub cuts it off and forgets its key. To come back it needs a new invite.");
  if (!(await confirm(`Revoke ${name}?`, "Revoke", warning))) return;
  await request("DELETE", url`/nodes/${name}`);
  location.hash = "#/fleet";
}

/** @type {(name: string, signal: AbortSignal) => HTMLElement} */
function views(name, signal) {
  const tiles = h("div", "stack");
  const element = section("View", false, tiles);
  const show = keyed(tiles, (/** @type {View} */ view) => tile(name, view, signal));
  fleet.watch(signal, (all) => {
    const own = all?.get(name)?.views ?? [];
    show(own);
    element.hidden = own.length === 0;
  });
  return element;
}

/** @type {(node: NodeDetail, latest: Cell<Map<string, Reading>>, signal: AbortSignal) => HTMLElement[]} */
function columns(node, latest, signal) {
  const { name, id, manifest } = node;
  const { devices = [], commands: offers = [] } = manifest;
  const rules = offers.some((offer) => offer.name === "reflex.list") ? reflexes(name, signal) : undefined;
  const about = h("p", "grow muted small", [manifest.software, manifest.platform, `key ${id}`].filter(Boolean).join(" · "));
  const footer = h(
    "div",
    "row",
    about,
    button("Revoke this node", () => revoke(name)),
  );
  const records = [readings(node, latest, signal), rules?.element, events(name, signal, rules?.hear)];
  return [
    h("div", "column side", views(name, signal), outputs(name, devices, latest, signal)),
    h("div", "column", ...records, commands(name, offers, signal), footer),
  ];
}

/** @type {Page} */
export default function nodePage(root, signal, [name = ""]) {
  const [facts, body, problem, unread] = [h("div", "row facts"), h("div", "columns"), trouble(), trouble()];
  let halted = false;
  const brake = button("", () => (halted ? resume(name) : halt(name)), { hidden: true });
  root.append(heading(name, brake), facts, problem.element, unread.element, body);

  const latest = new Cell(/** @type {Map<string, Reading>} */ (new Map()));
  const report = (/** @type {unknown} */ error) => unread.report(is(error, "unknown_node") ? undefined : error);
  // A reading also goes stale by time alone.
  follow({ signal, report, topics: [`readings:${name}`, `node:${name}`], every: 5000 }, async () => {
    /** @type {Reading[]} */
    const all = await get(url`/nodes/${name}/readings`);
    latest.set(new Map(all.map((reading) => [reading.name, reading])));
  });

  const nextScope = scopes(signal);
  let drawn = "";
  const refresh = follow({ signal, report: problem.report, topics: [`node:${name}`] }, async () => {
    /** @type {NodeDetail} */
    const node = await get(url`/nodes/${name}`).catch((error) => {
      if (is(error, "unknown_node")) [drawn, brake.hidden, facts.hidden, body.hidden] = ["", true, true, true];
      throw error;
    });
    halted = node.halted ?? false;
    brake.textContent = halted ? "Resume this node" : "Halt this node";
    brake.hidden = facts.hidden = body.hidden = false;
    const since = h("span", "muted small", node.since && (node.online ? "connected " : "left "), node.since && ago(node.since));
    fill(
      facts,
      nodeState(node),
      since,
      h("span", "muted small", node.reason),
      ...(node.labels ?? []).map((label) => badge(label)),
    );
    // Drawing anew would lose what has been typed, so only what the sections depend on does it.
    const shape = JSON.stringify([node.manifest, node.online]);
    if (shape !== drawn) fill(body, ...columns(node, latest, nextScope()));
    drawn = shape;
  });
  // The halt of the whole fleet changes an offline node with no word from it.
  fleet.watch(signal, (all) => Boolean(all?.get(name)?.halted) !== halted && refresh());
}
