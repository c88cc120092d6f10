// What waits for a person. It is kept current on every page, and in a hidden tab.

/** @import { Alert, Approval } from "../types.js" */
import { get } from "./api.js";
import { Cell } from "./cell.js";
import { toast } from "./ui.js";
import { follow, pending } from "./updates.js";

export const approvals = new Cell(/** @type {Approval[] | null} */ (null));
/** The open alerts and the latest closed ones, oldest first. */
export const alerts = new Cell(/** @type {Alert[] | null} */ (null));

export const toApprove = new Cell(0);
export const toAcknowledge = new Cell(0);

export const loadAlerts = async () => alerts.set(await get("/alerts?all=true"));

/** @param {AbortSignal} signal */
export function attend(signal) {
  const options = { signal, report: toast, unseen: true };
  follow({ ...options, topics: ["approvals"] }, async () => approvals.set(await get("/approvals")));
  follow({ ...options, every: 3000 }, loadAlerts);
  const count = () => toApprove.set((approvals.value?.length ?? 0) + pending.value.length);
  approvals.watch(signal, count);
  pending.watch(signal, count);
  alerts.watch(signal, (all) => toAcknowledge.set(all?.filter((alert) => alert.state === "open").length ?? 0));
}
