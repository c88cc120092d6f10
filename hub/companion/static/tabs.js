// Tabs share one key, so only one may be the node. The newest takes over, as it is the
// one in front; the others wait in line for it to close.

const LOCK = "tendril-companion";

/** @type {AbortController | undefined} */
let place;

// A page that is kept for the Back button would otherwise keep the lock, frozen.
addEventListener("pagehide", () => place?.abort());

/** Makes this tab the node. @param {{gained: () => void, lost: () => void}} on */
export async function takeOver(on) {
  place?.abort();
  place = new AbortController();
  const { signal } = place;
  for (let steal = true; !signal.aborted; steal = false) {
    let held = false;
    const hold = () => {
      held = true;
      on.gained();
      return new Promise((release) => signal.addEventListener("abort", release));
    };
    await navigator.locks.request(LOCK, steal ? { steal } : { signal }, hold).catch((error) => {
      if (error.name !== "AbortError") throw error;
    });
    if (held) on.lost();
  }
}
