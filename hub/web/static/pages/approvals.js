/** @import { Page, PendingNode, Standing } from "../types.js" */
import { get, post, request, url } from "../lib/api.js";
import { approvals, toApprove } from "../lib/attention.js";
import { h, keyed } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { badge, button, empty, heading, section, trouble } from "../lib/ui.js";
import { follow, pending } from "../lib/updates.js";
import { approvalCard } from "../parts/approval.js";

/** @param {PendingNode} node */
function pendingRow({ id, name, joined, address, uninvited, commands }) {
  const about = h(
    "div",
    "grow",
    h("div", "row", h("h3", "", name), uninvited && badge("no invite", "warn")),
    h("p", "muted small", "Key ", h("code", "", id), address && ` · from ${address}`, " · ", ago(joined)),
    !!commands?.length && h("p", "muted small", `Offers ${commands.join(", ")}`),
  );
  const admit = button("Admit", () => post(url`/pending/${id}/approve`), { class: "primary", "aria-label": `Admit ${name}` });
  const reject = button("Reject", () => post(url`/pending/${id}/reject`), { "aria-label": `Reject ${name}` });
  return h("li", "row", about, h("div", "row", admit, reject));
}

/** @param {Standing} standing */
function standingRow({ id, node, commands, device, by, expires }) {
  const scope = h(
    "p",
    "",
    h("code", "strong", commands.join(", ")),
    h("span", "muted", " on "),
    device ? `${device} of ${node}` : node,
  );
  const about = h("div", "grow", scope, h("p", "muted small", `Given by ${by} · ends `, ago(expires)));
  return h(
    "li",
    "row",
    about,
    button("Revoke", () => request("DELETE", url`/standing/${id}`)),
  );
}

/** @type {Page} */
export default function approvalsPage(root, signal) {
  const [requests, nodes, given, problem] = [h("div", "stack"), h("ul", "card rows"), h("ul", "card rows"), trouble()];
  const none = empty(
    "shield",
    "Nothing waits for you",
    h("p", "", "When an agent wants to change something, it asks here first."),
  );
  const joining = section("Nodes that ask to join", false, nodes);
  const noneGiven = h(
    "p",
    { class: "card muted", hidden: true },
    "None. Approve a request for a period, and more like it run unasked until that ends.",
  );
  root.append(
    heading("Approvals"),
    none,
    requests,
    joining,
    section("Standing approvals", false, problem.element, given, noneGiven),
  );

  const showRequests = keyed(requests, approvalCard, (request) => request.id);
  const [showNodes, showGiven] = [keyed(nodes, pendingRow), keyed(given, standingRow)];
  const draw = () => {
    showRequests(approvals.value ?? []);
    showNodes(pending.value);
    [none.hidden, joining.hidden] = [!approvals.value || toApprove.value > 0, pending.value.length === 0];
  };
  for (const cell of [approvals, pending]) cell.watch(signal, draw);
  follow({ signal, report: problem.report, topics: ["standing"], every: 30_000 }, async () => {
    /** @type {Standing[]} */
    const all = await get("/standing");
    showGiven(all);
    noneGiven.hidden = all.length > 0;
  });
}
