/** Calls back once signal has ended, even if it has already. @param {AbortSignal} signal @param {() => void} callback */
export function onEnd(signal, callback) {
  if (signal.aborted) callback();
  else signal.addEventListener("abort", callback, { once: true });
}

/** Gives up on work when signal ends. @template T @param {Promise<T>} work @param {AbortSignal} signal @returns {Promise<T>} */
export function until(work, signal) {
  return new Promise((resolve, reject) => {
    const stop = () => reject(signal.reason);
    onEnd(signal, stop);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

/** Gives up on work after a time. @template T @param {Promise<T>} work @param {number} ms @param {Error} late @returns {Promise<T>} */
export function within(work, ms, late) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, ms, late);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** @param {number} ms @param {AbortSignal} signal @returns {Promise<void>} */
export function sleep(ms, signal) {
  return until(new Promise((wake) => setTimeout(wake, ms)), signal);
}
