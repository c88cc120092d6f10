import { abilities } from "./abilities/index.js";
import { Failure } from "./failure.js";
import { save, settings } from "./settings.js";

/** @import { Ability, Values } from "./abilities/index.js" */

/** Which abilities the holder has switched on. */
export class Switches {
  /** @type {Map<Ability, AbortController>} */
  #running = new Map();
  #listener;
  /** Those whose permission the holder is being asked for. @type {Set<Ability>} */
  asking = new Set();
  /** Why an ability could not be switched on. @type {Map<Ability, string>} */
  problems = new Map();

  /** @param {{changed: () => void, report: (ability: Ability, values: Values) => void}} listener */
  constructor(listener) {
    this.#listener = listener;
  }

  get on() {
    return [...this.#running.keys()];
  }

  /** Starts those that were on last time. */
  restore() {
    for (const ability of abilities) if (settings().on.includes(ability.id) && !ability.lacking) this.#start(ability);
  }

  /** Stops them all, and leaves what is remembered as it is. */
  suspend() {
    for (const life of this.#running.values()) life.abort();
    this.#running.clear();
    this.asking.clear();
  }

  /** Browsers ask for a permission only in answer to a tap. @param {Ability} ability */
  async switchOn(ability) {
    this.problems.delete(ability);
    this.asking.add(ability);
    this.#listener.changed();
    try {
      await ability.ask?.();
      if (this.asking.has(ability) && !this.#running.has(ability)) {
        save({ on: [...this.on, ability].map(({ id }) => id) });
        this.#start(ability);
      }
    } catch (error) {
      this.problems.set(ability, Failure.from(error).message);
    }
    this.asking.delete(ability);
    this.#listener.changed();
  }

  /** @param {Ability} ability */
  switchOff(ability) {
    this.asking.delete(ability);
    this.#running.get(ability)?.abort();
    this.#running.delete(ability);
    this.#listener.changed();
    save({ on: this.on.map(({ id }) => id) });
  }

  /** @param {Ability} ability */
  #start(ability) {
    const life = new AbortController();
    this.#running.set(ability, life);
    ability.start?.({
      signal: life.signal,
      report: (values) => life.signal.aborted || this.#listener.report(ability, values),
      switchOff: () => this.switchOff(ability),
    });
  }
}
