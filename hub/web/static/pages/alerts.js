/** @import { Alert, Page } from "../types.js" */
import { post, url } from "../lib/api.js";
import { alerts, loadAlerts } from "../lib/attention.js";
import { h, keyed } from "../lib/dom.js";
import { ago, number } from "../lib/format.js";
import { badge, button, empty, heading, section } from "../lib/ui.js";
import { nodeLink } from "../parts/state.js";

const MAX_NAMED = 8;
const MAX_SHOWN = 200;

/** @param {Alert} alert */
function row({ id, name, state, text, urgent, count, nodes, opened, acknowledgedBy }) {
  const open = state === "open";
  const acknowledge = () => post(url`/alerts/${id}/ack`).then(loadAlerts);
  const links = (nodes ?? []).slice(0, MAX_NAMED).flatMap((node) => [" · ", nodeLink(node)]);
  const more = nodes && nodes.length > MAX_NAMED && ` and ${number(nodes.length - MAX_NAMED)} more`;
  const about = h(
    "div",
    "grow",
    h("div", "row", h("h3", "", name), open && urgent ? badge("urgent", "bad") : badge(state, open ? "warn" : "")),
    h("p", "words", text),
    h(
      "p",
      "muted small",
      ago(opened),
      count > 1 && ` · ${number(count)} times`,
      ...links,
      more,
      acknowledgedBy && ` · seen by ${acknowledgedBy}`,
    ),
  );
  return h("li", "row", about, open && button("Acknowledge", acknowledge, { "aria-label": `Acknowledge ${name}` }));
}

/** @type {Page} */
export default function alertsPage(root, signal) {
  const [current, past] = [h("ul", "card rows"), h("ul", "card rows")];
  const calm = empty(
    "bell",
    "All is quiet",
    h(
      "p",
      "",
      "Alerts are set in the hub's tendril.yaml. They watch for events, thresholds, missing nodes and silent sensors, and need no model.",
    ),
  );
  const earlier = section("Earlier", false, past);
  root.append(heading("Alerts"), calm, current, earlier);
  const [showCurrent, showPast] = [keyed(current, row), keyed(past, row)];
  alerts.watch(signal, (all) => {
    const newestFirst = all?.toReversed() ?? [];
    const [open, closed] = [newestFirst.filter((alert) => !alert.closed), newestFirst.filter((alert) => alert.closed)];
    showCurrent(open);
    showPast(closed.slice(0, MAX_SHOWN));
    [calm.hidden, earlier.hidden] = [!all || open.length > 0, closed.length === 0];
  });
}
