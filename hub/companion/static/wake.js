// Keeps the screen on, since a locked phone freezes the page.

/** @type {Promise<WakeLockSentinel | undefined>} */
let lock = Promise.resolve(undefined);

/**
 * Browsers drop the lock when the page is hidden, so call this again when it returns.
 *
 * @param {boolean} wanted
 * @returns {Promise<boolean>} whether the screen now stays on
 */
export async function stayAwake(wanted) {
  lock = lock
    .then(async (held) => {
      if (!wanted) return void (await held?.release());
      return held && !held.released ? held : navigator.wakeLock?.request("screen");
    })
    .catch(() => undefined);
  return Boolean(await lock);
}
