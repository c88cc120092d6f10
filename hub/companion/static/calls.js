import { Failure } from "./failure.js";
import { save, settings } from "./settings.js";
import { until } from "./waits.js";

/** @import { Ability, Call, Command } from "./abilities/index.js" */
/** @import { Args } from "./args.js" */
/** @import { Link } from "./link.js" */
/** @typedef {{id: number, ability: string, command: string, args?: Args, startBy: number}} Order */
/** @typedef {{ability: Ability, label: string, call: Call}} Use */

const REMEMBERED_USES = 8;
const HIDDEN = "the companion is in the background: its page must be on the phone's screen, and the phone unlocked";

/** Runs the hub's calls, and keeps track of them for the holder to see. */
export class Calls {
  /** @type {Map<number, Use>} */
  #running = new Map();
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  get uses() {
    return [...this.#running.values()];
  }

  /** @param {Order} order @param {Ability[]} on @param {Link} link */
  async run(order, on, link) {
    const { id } = order;
    try {
      const ability = on.find(({ id }) => id === order.ability);
      const command = ability?.commands[order.command];
      if (!ability || !command) throw new Failure("unavailable", `${order.command} is switched off on the phone`);
      if (Date.now() > order.startBy) throw new Failure("expired", "the call reached the phone too late to start");
      if (document.hidden && !ability.background) throw new Failure("unavailable", HIDDEN);
      link.send({ type: "result", id, ...(await this.#use(order, ability, command, link)) });
    } catch (error) {
      link.send({ type: "result", id, error: Failure.from(error) });
    }
  }

  /** @param {number} id @param {Uint8Array} frame */
  deliver(id, frame) {
    this.#running.get(id)?.call.onFrame?.(frame);
  }

  /** @param {number} id */
  cancel(id) {
    this.#running.get(id)?.call.fail(new Failure("cancelled", "the hub stopped it", "failed"));
  }

  /** Ends the calls of every ability but those that may go on. @param {string} why @param {Ability[]} allowed */
  stop(why, allowed = []) {
    for (const { ability, call } of this.uses)
      if (!allowed.includes(ability)) call.fail(new Failure("unavailable", why, "failed"));
  }

  /** @param {Order} order @param {Ability} ability @param {Command} command @param {Link} link */
  async #use({ id, args = {} }, ability, { label, run }, link) {
    // The work ends first, so that no camera stays open while its file is sent.
    const [work, whole] = [new AbortController(), new AbortController()];
    /** @type {Call} */
    const call = { args, signal: work.signal, fail: (why) => whole.abort(why), sendFrame: (frame) => link.sendFrame(id, frame) };
    const time = Date.now();
    let problem;
    this.#running.set(id, { ability, label, call });
    this.#changed();
    try {
      const { data = { ok: true }, file } = (await until(run(call), whole.signal).finally(() => work.abort())) ?? {};
      if (file) await until(link.sendFile(id, file, whole.signal), whole.signal);
      return { data, mediaType: file?.type.split(";")[0] };
    } catch (error) {
      const { code, message } = Failure.from(error);
      if (code !== "cancelled") problem = message.slice(0, 200);
      throw error;
    } finally {
      this.#running.delete(id);
      save({ uses: [{ label, time, problem }, ...settings().uses].slice(0, REMEMBERED_USES) });
      this.#changed();
    }
  }
}
