/**
 * A value that can be watched.
 * @template T
 */
export class Cell extends EventTarget {
  /** @param {T} value */
  constructor(value) {
    super();
    this.value = value;
  }

  /** @param {T} value */
  set(value) {
    if (value === this.value) return;
    this.value = value;
    this.dispatchEvent(new Event("change"));
  }

  /**
   * Calls see now and after each change, until signal aborts.
   * @param {AbortSignal} signal
   * @param {(value: T) => void} see
   */
  watch(signal, see) {
    this.addEventListener("change", () => see(this.value), { signal });
    see(this.value);
  }
}

/**
 * Returns a function that ends the scope that it last began, and begins another. All end with parent.
 * @param {AbortSignal} parent
 */
export function scopes(parent) {
  let current = new AbortController();
  parent.addEventListener("abort", () => current.abort());
  return () => {
    current.abort();
    current = new AbortController();
    if (parent.aborted) current.abort();
    return current.signal;
  };
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
