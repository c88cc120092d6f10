// The service worker. It lets the app open while the hub is away, and say so; phones
// also show notifications only through one.

const CACHE = "companion-1";
const worker = /** @type {any} */ (self);

/** The hub's copy comes first, so that an upgrade shows at the next load. @param {Request} request */
async function load(request) {
  const cache = await caches.open(CACHE);
  const path = new URL(request.url).pathname; // the whole address may hold an invite
  const fresh = await fetch(request).catch(() => Response.error());
  if (!fresh.ok) return (await cache.match(path)) ?? fresh;
  cache.put(path, fresh.clone()).catch(() => {}); // a full disk only costs the spare copy
  return fresh;
}

async function comeForward() {
  const [open] = await worker.clients.matchAll({ type: "window" });
  await (open ? open.focus() : worker.clients.openWindow("./"));
}

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (/** @type {any} */ event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener("fetch", (/** @type {any} */ event) => {
  if (/^\/(companion|static)\//.test(new URL(event.request.url).pathname)) event.respondWith(load(event.request));
});
worker.addEventListener("notificationclick", (/** @type {any} */ event) => {
  event.notification.close();
  event.waitUntil(comeForward());
});
