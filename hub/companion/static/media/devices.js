// Opens the camera and the microphone, and puts the browser's errors into words.

import { Failure } from "../failure.js";
import { refused, unattended } from "../permission.js";
import { onEnd } from "../waits.js";

/** @typedef {'camera' | 'microphone'} Device */

/** @param {Device} device @param {MediaTrackConstraints} wishes */
async function request(device, wishes) {
  try {
    return await navigator.mediaDevices.getUserMedia(device === "camera" ? { video: wishes } : { audio: wishes });
  } catch (error) {
    const { name, message } = /** @type {Error} */ (error);
    if (name === "NotAllowedError") throw refused(device);
    if (name === "NotFoundError") throw new Failure("unavailable", `the phone has no ${device}`);
    throw new Failure("unavailable", `the ${device} does not start, perhaps because another app has it: ${message}`);
  }
}

/** @param {Device} device */
export async function askFor(device) {
  for (const track of (await request(device, {})).getTracks()) track.stop();
}

/**
 * Keeps a device open until signal ends.
 *
 * @param {Device} device
 * @param {MediaTrackConstraints} wishes
 * @param {AbortSignal} signal
 * @param {(why: Failure) => void} lost is called if the phone takes it away before that
 */
export function open(device, wishes, signal, lost) {
  return unattended(device, async () => {
    const stream = await request(device, wishes);
    for (const track of stream.getTracks()) {
      track.onended = () => lost(new Failure("unavailable", `the phone took the ${device} away, or its permission`, "failed"));
      onEnd(signal, () => track.stop());
    }
    signal.throwIfAborted();
    return stream;
  });
}
