/** @import { Result } from "../types.js" */
import { is, request, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { confirm } from "../lib/ui.js";
import { exactCall } from "./exact.js";

/** Of a browser's six connections to the hub, a halt must always find one free. */
const MAX_RUNNING = 4;
/** No command runs for longer. */
const LONGEST = 3_600_000;
let running = 0;

/**
 * Runs a command, with no question asked. Leaving the page does not cancel it.
 * @type {(node: string, command: string, args: object, confirmed?: boolean) => Promise<Result>}
 */
export async function run(node, command, args, confirmed = false) {
  if (running >= MAX_RUNNING) throw new Error(`${MAX_RUNNING} commands are still running. Try again when one has ended.`);
  running++;
  try {
    const path = url`/nodes/${node}/commands/${command}?confirm=${String(confirmed)}`;
    return await request("POST", path, args, AbortSignal.timeout(LONGEST));
  } finally {
    running--;
  }
}

/**
 * Runs a command. If the hub finds it to be high tier it asks first, and gives nothing if the answer is no.
 * @type {(node: string, command: string, args: object) => Promise<Result | undefined>}
 */
export async function call(node, command, args) {
  try {
    return await run(node, command, args);
  } catch (error) {
    if (!is(error, "confirmation_required")) throw error;
  }
  const why = h("p", "muted", "The device's own rules make this a high-tier command.");
  return (await confirm("Run this?", "Run it", why, exactCall(node, command, args))) ? run(node, command, args, true) : undefined;
}
