import { Calls } from "./calls.js";
import { loadKey } from "./identity.js";
import { Link } from "./link.js";
import { save, settings } from "./settings.js";
import { Switches } from "./switches.js";

/** @import { Ability, Values } from "./abilities/index.js" */
/** @import { Reason } from "./link.js" */
/**
 * @typedef {'starting' | 'unpaired' | 'joining' | 'revoked' | 'pending' | 'connecting' | 'online' | 'halted' | 'lost'
 *   | 'outdated' | 'elsewhere' | 'broken'} Phase
 */

const PLATFORMS = Object.entries({ android: /Android/, ios: /iPhone|iPad/ });

/** This phone as a node: where it stands with the hub, what it offers and what it runs. */
export class Phone {
  /** @type {Phase} */
  phase = "starting";
  /** What went wrong, in the phases that are failures. */
  detail = "";
  calls;
  switches;
  #changed;
  /** @type {CryptoKeyPair | undefined} */
  #key;
  /** @type {Link | undefined} */
  #link;
  /** @type {{name: string, invite: string} | undefined} */
  #joining;
  /** The latest readings, which a new connection starts with. @type {Map<Ability, Values>} */
  #readings = new Map();

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    this.calls = new Calls(changed);
    this.switches = new Switches({ changed: () => this.#offer(), report: (ability, values) => this.#report(ability, values) });
    document.addEventListener("visibilitychange", () => this.#offer());
  }

  async start() {
    this.#enter("starting");
    try {
      this.#key = await loadKey();
      if (this.phase !== "starting") return;
      if (!settings().name) return this.#enter("unpaired");
      this.switches.restore();
      this.#connect("connecting");
    } catch (error) {
      this.stop("broken", String(error));
    }
  }

  /** @param {string} name @param {string} invite */
  join(name, invite) {
    this.#joining = { name, invite };
    navigator.storage?.persist?.(); // or the browser may clear the key to make room
    this.#connect("joining");
  }

  /** @param {Phase} phase @param {string} [detail] */
  stop(phase, detail) {
    this.#link?.close();
    this.#joining = undefined;
    this.calls.stop("the phone left the hub");
    this.switches.suspend();
    this.#enter(phase, detail);
  }

  /** @param {Phase} phase */
  #connect(phase) {
    if (!this.#key) return;
    this.#link?.close();
    this.#enter(phase);
    const platform = PLATFORMS.find(([, sign]) => sign.test(navigator.userAgent))?.[0] ?? "browser";
    const link = new Link(this.#key, {
      hello: () => ({ platform, ...this.#joining, ...this.#offering() }),
      message: (message) => {
        if (message.type === "state") this.#admitted(message);
        else if (message.type === "call") this.calls.run(message, this.switches.on, link);
        else if (message.type === "cancel") this.calls.cancel(message.id);
      },
      frame: (id, body) => this.calls.deliver(id, body),
      ended: (reason) => this.#ended(reason),
    });
    this.#link = link;
  }

  /** @param {{name: string, halted?: boolean}} state */
  #admitted({ name, halted }) {
    const phase = halted ? "halted" : "online";
    if (phase === this.phase) return;
    this.#joining = undefined;
    save({ name });
    if (halted) for (const ability of this.switches.on) ability.halt?.();
    for (const [ability, values] of this.#readings) if (this.switches.on.includes(ability)) this.#report(ability, values);
    this.#enter(phase);
  }

  /** @param {Reason} reason @returns {boolean} whether to connect again */
  #ended({ code, message }) {
    this.calls.stop("the connection was lost");
    if (code === "pending") {
      if (this.#joining) save({ name: this.#joining.name });
      this.#joining = undefined;
      this.#enter("pending");
    } else if (this.#joining) {
      this.stop("unpaired", message);
    } else if (code === "unauthorized") {
      save({ on: [] }); // whoever invites it next starts with nothing
      this.stop("revoked");
    } else if (code === "unsupported_version") {
      this.stop("outdated");
    } else {
      this.#enter("lost", message);
    }
    return this.phase === "pending" || this.phase === "lost";
  }

  #offering() {
    return { abilities: this.switches.on.map(({ id }) => id), hidden: document.hidden };
  }

  #offer() {
    const { on } = this.switches;
    this.calls.stop("the holder switched it off", on);
    // Nothing records where the holder cannot see that it does.
    if (document.hidden)
      this.calls.stop(
        "the companion went into the background",
        on.filter(({ background }) => background),
      );
    for (const ability of this.#readings.keys()) if (!on.includes(ability)) this.#readings.delete(ability);
    this.#link?.send({ type: "offer", ...this.#offering() });
    this.#changed();
  }

  /** @param {Ability} ability @param {Values} values */
  #report(ability, values) {
    this.#readings.set(ability, values);
    const named = Object.entries(values).map(([field, value]) => [`${ability.id}.${field}`, value]);
    this.#link?.send({ type: "readings", values: Object.fromEntries(named) });
  }

  /** @param {Phase} phase */
  #enter(phase, detail = "") {
    Object.assign(this, { phase, detail });
    this.#changed();
  }
}
