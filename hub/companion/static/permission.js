import { Failure } from "./failure.js";
import { within } from "./waits.js";

const ANSWER_MS = 5000;

/** @param {string} what */
export function refused(what) {
  return new Failure("denied", `the ${what} permission was refused: allow it in the browser's settings for this site`);
}

/**
 * Browsers forget permissions, and then ask again. This keeps a caller from waiting
 * on a question that nobody is there to answer.
 *
 * @template T @param {PermissionName} name @param {() => Promise<T>} request @returns {Promise<T>}
 */
export async function unattended(name, request) {
  const status = await navigator.permissions?.query({ name }).catch(() => undefined);
  if (status?.state !== "prompt") return request();
  const unanswered = new Failure("denied", `the phone's browser asked for the ${name} permission, and nobody gave it`);
  return within(request(), ANSWER_MS, unanswered);
}
