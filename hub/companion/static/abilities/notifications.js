import { Failure, unsupported } from "../failure.js";
import { refused } from "../permission.js";
import { within } from "../waits.js";

/** @import { Ability, Command } from "./index.js" */

const MAX_CHARACTERS = 4096;
const WORKER_MS = 3000;

/** @type {Command["run"]} */
async function notify({ args: { title = "", body }, signal }) {
  const size = title.length + body.length;
  if (size > MAX_CHARACTERS) throw new Failure("too_large", `the text has ${size} characters; the limit is ${MAX_CHARACTERS}`);
  if (Notification.permission !== "granted") throw refused("notification");
  const worker = await within(
    navigator.serviceWorker.ready,
    WORKER_MS,
    unsupported("the service worker that shows notifications"),
  );
  signal.throwIfAborted();
  await worker.showNotification(title || "Tendril", { body, icon: "/companion/icon-192.png" });
  return undefined;
}

/** @type {Ability} */
export const notifications = {
  id: "notifications",
  title: "Notifications",
  about: "Short messages from the hub",
  icon: "M6 10a6 6 0 0 1 12 0v4l1.5 3h-15L6 14zM10 20.5h4",
  lacking: !window.Notification || !navigator.serviceWorker,
  background: true,
  async ask() {
    if ((await Notification.requestPermission()) !== "granted") throw refused("notification");
  },
  commands: { "system.notify": { label: "Notification", run: notify } },
};
