/** @import { Approval } from "../types.js" */
import { post, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { badge, button, confirm, select, trouble } from "../lib/ui.js";
import { exactCall, reveal } from "./exact.js";

/** @type {[string, string][]} */
const PERIODS = [
  ["", "This once"],
  ["10m", "For 10 minutes"],
  ["1h", "For an hour"],
  ["24h", "For a day"],
  ["168h", "For a week"],
];

/** A request for approval, with exactly what will run. */
export function approvalCard(/** @type {Approval} */ request) {
  const { id, node, command, device, args, tier } = request;
  const [problem, high] = [trouble(), tier === "high"];
  const reach = h(
    "p",
    { class: "muted small", hidden: true },
    `Until then, ${command} on ${device ?? "any device"} of ${node} runs unasked, with any arguments.`,
  );
  const period = select("How long the approval lasts", PERIODS, { hidden: high || request.lasting });
  period.onchange = () => {
    reach.hidden = !period.value;
  };

  async function approve() {
    const again = h("p", "muted", "A high-tier command needs a second yes.");
    if (high && !(await confirm("Run this?", "Yes, run it", again, exactCall(node, command, args)))) return;
    await post(url`/approvals/${id}/approve`, { confirm: high, for: period.value || undefined });
  }
  const deny = () => post(url`/approvals/${id}/deny`);

  return h(
    "article",
    { class: "approval card stack", "aria-label": `Request to run ${command} on ${node}` },
    h("div", "row", h("p", "grow", h("strong", "", request.by), " asks"), badge(`${tier} tier`, high ? "bad" : "warn")),
    exactCall(node, command, args),
    request.note && h("p", "notice", ...reveal(request.note)),
    reach,
    problem.element,
    h(
      "div",
      "row",
      button("Approve", approve, { class: "primary" }, problem.report),
      period,
      button("Deny", deny, {}, problem.report),
      h("p", "muted small lapse", "Lapses ", ago(request.expires)),
    ),
  );
}
