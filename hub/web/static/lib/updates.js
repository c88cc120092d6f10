// The tab's one connection for news, and what it keeps current.

/** @import { NodeSummary, Overview, PendingNode, Update } from "../types.js" */
import { get, is, openSocket } from "./api.js";
import { Cell, sleep } from "./cell.js";

export const connection = new Cell(/** @type {"connecting" | "live" | "lost"} */ ("connecting"));
export const overview = new Cell(/** @type {Overview} */ ({ version: "", models: {} }));
/** The admitted nodes by name, in order, or null until they are known. A node that changes is a new object. */
export const fleet = new Cell(/** @type {Map<string, NodeSummary> | null} */ (null));
export const pending = new Cell(/** @type {PendingNode[]} */ ([]));
export const halted = new Cell(false);

/** The hub speaks every five seconds, so this much silence is a lost connection. */
const SILENCE = 15_000;
const LONGEST_RETRY = 5000;

/** @type {Set<{topics: string[], refresh: () => void}>} */
const followers = new Set();
/** @type {WebSocket | undefined} */
let socket;

function wish() {
  const topics = new Set([...followers].flatMap((follower) => follower.topics));
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ topics: [...topics] }));
}

const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @type {(update: Update, first: boolean) => void} */
function apply(update, first) {
  if (first || update.nodes || update.gone) {
    const nodes = new Map(first ? [] : fleet.value);
    const before = nodes.size;
    for (const node of update.nodes ?? []) nodes.set(node.name, node);
    const grew = nodes.size > before;
    for (const name of update.gone ?? []) nodes.delete(name);
    fleet.set(grew ? new Map([...nodes].sort(([a], [b]) => byName(a, b))) : nodes);
  }
  if (update.pending) pending.set(update.pending);
  halted.set(update.halted);
  connection.set("live");
  for (const { topics, refresh } of followers) if (topics.some((topic) => update.stale?.includes(topic))) refresh();
}

/** Resolves when the socket has ended. */
function listen(/** @type {AbortSignal} */ signal) {
  const own = openSocket("/updates");
  socket = own;
  return new Promise((ended) => {
    // Closing a dead socket can itself take minutes, so this does not wait for that.
    const end = () => {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", end);
      own.close();
      ended(undefined);
    };
    let watchdog = setTimeout(end, SILENCE);
    let first = true;
    signal.addEventListener("abort", end);
    own.onopen = wish;
    own.onclose = end;
    own.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE);
      apply(JSON.parse(data), first);
      first = false;
    };
  });
}

/** Stays connected until signal aborts. */
export async function connect(/** @type {AbortSignal} */ signal) {
  for (let pause = 250; !signal.aborted; pause = Math.min(2 * pause, LONGEST_RETRY)) {
    await listen(signal);
    if (connection.value === "live") pause = 250;
    connection.set("lost");
    await sleep(pause * (0.5 + Math.random() / 2));
    // A socket never says why it failed. This finds a session that has ended, and a hub that was upgraded.
    /** @type {Overview} */
    const now = await get("/status").catch(() => overview.value);
    if (now.version !== overview.value.version) location.reload();
    overview.set(now);
  }
}

/**
 * Runs load now, and again whenever one of the topics changes, until signal aborts. Runs never
 * overlap, and slow ones are spaced out. Returns the function that asks for another.
 * @param {object} options
 * @param {AbortSignal} options.signal
 * @param {(error: unknown) => void} options.report told of each failure, and of each success with undefined
 * @param {string[]} [options.topics] hub/web.go names them
 * @param {number} [options.every] also run after this many milliseconds
 * @param {boolean} [options.unseen] go on while the tab is hidden
 * @param {() => Promise<unknown>} load
 */
export function follow({ signal, report, topics = [], every, unseen }, load) {
  let [running, wanted] = [false, false];
  async function refresh() {
    wanted = true;
    while (wanted && !running && !signal.aborted && (unseen || !document.hidden)) {
      [running, wanted] = [true, false];
      const began = performance.now();
      // The shell shows a lost connection, once for all.
      await load().then(
        () => report(undefined),
        (error) => signal.aborted || is(error, "lost") || report(error),
      );
      await sleep(Math.min(3 * (performance.now() - began), 3000));
      running = false;
    }
  }
  if (signal.aborted) return refresh;
  const follower = { topics, refresh };
  const timer = every && setInterval(() => connection.value === "live" && refresh(), every);
  followers.add(follower);
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    followers.delete(follower);
    wish();
  });
  document.addEventListener("visibilitychange", () => wanted && refresh(), { signal });
  connection.addEventListener("change", () => connection.value === "live" && refresh(), { signal });
  wish();
  refresh();
  return refresh;
}
