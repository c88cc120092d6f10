/** @import { NodeSummary, Page } from "../types.js" */
import { h, keyed } from "../lib/dom.js";
import { ago, number, plural } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, empty, heading, matcher, searchBox, select } from "../lib/ui.js";
import { fleet } from "../lib/updates.js";
import { nodeState, nodeURL } from "../parts/state.js";
import { virtualList } from "../parts/virtual.js";

/** The menu offers the commonest labels. The search finds any. */
const MAX_LABELS = 200;

/** @type {Record<string, (node: NodeSummary) => unknown>} */
const STATES = { "": () => true, online: (node) => node.online, offline: (node) => !node.online, halted: (node) => node.halted };

/** What was being looked for, for coming back from a node's page. */
const remembered = { query: "", state: "", label: "", scroll: 0 };

const row = (/** @type {NodeSummary} */ node) =>
  h(
    "a",
    { class: "node-row", href: nodeURL(node.name) },
    h("strong", "name", node.name),
    nodeState(node),
    h("span", "labels", ...(node.labels ?? []).slice(0, 8).map((label) => badge(label))),
    h("span", "devices muted small", node.devices?.join(", ")),
    h("span", "since muted small", node.since && ago(node.since)),
  );

function commonLabels(/** @type {NodeSummary[]} */ nodes) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const node of nodes) for (const label of node.labels ?? []) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts]
    .sort((a, b) => b[1] - a[1])
    .slice(0, MAX_LABELS)
    .map(([label]) => label);
}

/** @type {Page} */
export default function fleetPage(root, signal) {
  const list = virtualList("Nodes", row, signal);
  const refilter = () => {
    Object.assign(remembered, { query: search.value, state: state.value, label: label.value });
    list.element.scrollTop = 0;
    draw();
  };
  const search = searchBox("Search nodes, labels and devices", refilter);
  const state = select(
    "State",
    Object.keys(STATES).map((name) => [name, name || "Any state"]),
    { change: refilter },
  );
  const label = select("Label", [], { change: refilter });
  const offerLabels = keyed(label, (/** @type {string} */ value) => h("option", { value }, value || "Any label"));
  const filters = h("div", { class: "row filters", role: "search" }, search, state, label);
  const summary = h("p", "muted small summary");
  const add = () => h("a", { class: "button primary", href: "#/add" }, icon("plus"), "Add a device");
  const none = empty(
    "fleet",
    "No nodes yet",
    h("p", "", "A node is a Linux box or a phone that lends the hub its cameras, sensors and pins."),
    add(),
  );
  const unmatched = empty("fleet", "No node matches", h("p", "", "Try fewer words, or another state or label."));
  const addButton = add();
  root.append(heading("Fleet", addButton), filters, summary, list.element, none, unmatched);

  /** @type {NodeSummary[]} */
  let nodes = [];
  function draw() {
    const matches = matcher(search.value);
    const found = nodes.filter(
      (node) =>
        STATES[state.value](node) &&
        (!label.value || node.labels?.includes(label.value)) &&
        (!search.value || matches(`${node.name} ${node.labels ?? ""} ${node.devices ?? ""}`)),
    );
    const total = `${found.length < nodes.length ? `${number(found.length)} of ` : ""}${plural(nodes.length, "node")}`;
    const counts = ["online", "offline", "halted"].flatMap((name) => {
      const count = found.filter(STATES[name]).length;
      return count ? `${number(count)} ${name}` : [];
    });
    summary.textContent = [total, ...counts].join(" · ");
    for (const part of [filters, summary, addButton]) part.hidden = nodes.length === 0;
    none.hidden = !fleet.value || nodes.length > 0;
    unmatched.hidden = found.length > 0 || nodes.length === 0;
    list.show(found);
  }

  [search.value, state.value] = [remembered.query, remembered.state];
  fleet.watch(signal, (all) => {
    nodes = [...(all?.values() ?? [])];
    offerLabels([...new Set(["", remembered.label, ...commonLabels(nodes)])].sort());
    label.value = remembered.label;
    draw();
  });
  list.element.scrollTop = remembered.scroll;
  signal.addEventListener("abort", () => {
    remembered.scroll = list.element.scrollTop;
  });
}
