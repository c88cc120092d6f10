// The node's side of live video, for one viewer; nodeproto/live.go describes the conversation.

import { sleep } from "../waits.js";
import { capture } from "./capture.js";
import { offerDirect } from "./direct.js";
import { encode } from "./picture.js";

/** @import { Command } from "../abilities/index.js" */
/** @import { Signal } from "/static/live.js" */

const PING_MS = 5000;
const FRAME_MS = 66;
const RELAYED = { maxWidth: 960, quality: 0.6 };
/** How many pictures a viewer may owe before it misses some. */
const MAX_OWED = 3;
/** The hub hangs up on a frame of 512 KiB. */
const MAX_PICTURE_BYTES = 500 << 10;

/** @type {{video: HTMLVideoElement, time: number, frame: Promise<Uint8Array>} | undefined} */
let latest;

/** Viewers share each picture. @param {HTMLVideoElement} video */
function picture(video) {
  if (latest?.video !== video || performance.now() - latest.time >= FRAME_MS) {
    const frame = encode(video, RELAYED).then(async ({ file }) => new Uint8Array(await new Blob(["j", file]).arrayBuffer()));
    latest = { video, time: performance.now(), frame };
  }
  return latest.frame;
}

/** Runs until the call is ended for it. @type {Command["run"]} */
export async function stream(call) {
  /** @param {Signal} signal */
  const say = (signal) => call.signal.aborted || call.sendFrame(new TextEncoder().encode(`s${JSON.stringify(signal)}`));
  /** @type {{servers?: RTCIceServer[], relayOnly?: boolean}} */
  let ice = {};
  /** @type {Signal | undefined} */
  let start;
  /** @type {((signal: Signal) => void) | undefined} */
  let negotiate;
  let owed = 0;
  let direct = false;
  call.onFrame = (frame) => {
    if (String.fromCharCode(frame[0]) !== "s") return;
    const signal = JSON.parse(new TextDecoder().decode(frame.subarray(1)));
    if (signal.type === "ice") ice = signal;
    else if (signal.type === "start") start ??= signal;
    else if (signal.type === "got") owed = Math.max(0, owed - 1);
    else if (signal.type === "direct") direct = true;
    else negotiate?.(signal);
  };

  const { stream, video } = await capture(call);
  for (let pinged = performance.now(); ; ) {
    const began = performance.now();
    if (began - pinged >= PING_MS) {
      say({ type: "ping" });
      pinged = began;
    }
    if (start && !direct && owed < MAX_OWED) {
      const frame = await picture(video);
      call.signal.throwIfAborted();
      if (frame.length <= MAX_PICTURE_BYTES) {
        call.sendFrame(frame);
        owed++;
      }
      if (!ice.relayOnly && start.direct?.includes("h264")) negotiate ??= offerDirect(stream, ice.servers, say, call.signal);
    }
    await sleep(began + FRAME_MS - performance.now(), call.signal);
  }
}
