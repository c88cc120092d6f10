/** @import { Media, Problem } from "../types.js" */
import { Cell } from "./cell.js";

/** False once the hub has said that it does not know this browser. */
export const signedIn = new Cell(true);

const PATIENCE = 30_000;
/** Names both the header that goes with the cookie, and where its value is kept. */
const PROOF = "Tendril-Proof";
const proof = () => localStorage.getItem(PROOF) ?? "none";

/** A request that failed, with the hub's code for why, or "lost" if the hub did not answer. */
export class Failure extends Error {
  /** @param {Problem} problem */
  constructor({ code, message, outcome }) {
    super(message);
    this.code = code;
    this.outcome = outcome;
  }
}

/** @type {(error: unknown, code: string) => boolean} */
export const is = (error, code) => error instanceof Failure && error.code === code;

/** @returns {never} */
function lost() {
  throw new Failure({ code: "lost", message: "The hub did not answer.", outcome: "unknown" });
}

/**
 * A tag for paths, which escapes the values put in them.
 * @type {(parts: TemplateStringsArray, ...values: (string | number)[]) => string}
 */
export const url = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** @type {(method: string, path: string, body: object | undefined, signal?: AbortSignal) => Promise<Response>} */
async function send(method, path, body, signal) {
  const response = await fetch(`/api/v1${path}`, {
    method,
    headers: { [PROOF]: proof() },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal,
  }).catch(lost);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  if (!error) {
    if (response.status >= 502) lost();
    throw new Failure({ code: "failed", message: `The proxy in front of the hub answered ${response.status}.` });
  }
  if (response.status === 401 && path !== "/signin") signedIn.set(false);
  throw new Failure(error);
}

/** @type {(method: string, path: string, body?: object, signal?: AbortSignal) => Promise<any>} */
export async function request(method, path, body, signal = AbortSignal.timeout(PATIENCE)) {
  return (await send(method, path, body, signal)).json().catch(lost);
}

/** @param {string} path */
export const get = (path) => request("GET", path);

/** @type {(path: string, body?: object) => Promise<any>} */
export const post = (path, body) => request("POST", path, body);

/** A socket can have no header, so its proof goes as a subprotocol. @param {string} path */
export const openSocket = (path) => new WebSocket(`${location.origin.replace("http", "ws")}/api/v1${path}`, ["tendril", proof()]);

/** Spends the secret of a link. */
export const signIn = async (/** @type {string} */ secret) =>
  localStorage.setItem(PROOF, (await post("/signin", { secret })).proof);

/** @type {(file: Blob, signal: AbortSignal) => Promise<Media>} */
export const upload = (file, signal) => request("POST", "/files", file, signal);

/**
 * Yields the lines of a feed, as many at a time as have come. With a body, it posts.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {object} [body]
 * @returns {AsyncGenerator<any[]>}
 */
export async function* feed(path, signal, body) {
  const response = await send(body ? "POST" : "GET", path, body, signal);
  const reader = (response.body ?? lost()).pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let rest = ""; ; ) {
      const { value, done } = await reader.read().catch(lost);
      if (done) return;
      const lines = (rest + value).split("\n");
      rest = lines.pop() ?? "";
      const items = lines.map((line) => JSON.parse(line));
      if (items.at(-1)?.ok === false) throw new Failure(items.at(-1).error);
      yield items;
    }
  } finally {
    reader.cancel().catch(() => {}); // it has failed already
  }
}

/**
 * Returns all the lines of a feed that ends.
 * @type {(path: string, signal: AbortSignal) => Promise<any[]>}
 */
export async function list(path, signal) {
  const batches = [];
  for await (const items of feed(path, signal)) batches.push(items);
  return batches.flat();
}
