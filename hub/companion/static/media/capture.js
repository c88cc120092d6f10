// One capture serves every call, and stops with the last. Phones run one camera at a time.

import { oneOf } from "../args.js";
import { Failure } from "../failure.js";
import { settings } from "../settings.js";
import { onEnd, within } from "../waits.js";
import { open } from "./devices.js";

/** @import { Call } from "../abilities/index.js" */
/** @typedef {{stream: MediaStream, video: HTMLVideoElement, since: number}} Capture */

/** @type {Record<string, string>} */
const MODES = { front: "user", back: "environment" };
const FIRST_FRAME_MS = 10_000;

/** @type {{facing: string, users: Set<Call>, life: AbortController, ready: Promise<Capture>} | undefined} */
let current;

/** Returns a capture that shows a picture, and holds it until the call ends. @param {Call} call */
export async function capture(call) {
  const asked = call.args.facing && oneOf(call.args, "facing", Object.keys(MODES));
  if (asked && current && asked !== current.facing) {
    throw new Failure("busy", `the ${current.facing} camera is in use, and a phone runs one at a time`);
  }
  current ??= begin(asked || settings().facing);
  const { users, life, ready } = current;
  users.add(call);
  onEnd(call.signal, () => {
    users.delete(call);
    if (users.size > 0) return;
    life.abort();
    current = undefined;
  });
  const running = await ready;
  // A camera that does not say which way it faces, like a laptop's, serves for both.
  const { facingMode } = running.stream.getVideoTracks()[0].getSettings();
  if (asked && facingMode && facingMode !== MODES[asked]) throw new Failure("unavailable", `the phone has no ${asked} camera`);
  return running;
}

/** @param {string} facing */
function begin(facing) {
  /** @type {Set<Call>} */
  const users = new Set();
  const life = new AbortController();
  const wishes = { facingMode: MODES[facing], width: 1920, height: 1080 };
  const opening = open("camera", wishes, life.signal, (why) => {
    for (const call of users) call.fail(why);
  });
  return { facing, users, life, ready: opening.then(play) };
}

/** @param {MediaStream} stream @returns {Promise<Capture>} */
async function play(stream) {
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true, srcObject: stream });
  await within(video.play(), FIRST_FRAME_MS, new Failure("unavailable", "the camera sends no picture", "failed"));
  return { stream, video, since: performance.now() };
}
