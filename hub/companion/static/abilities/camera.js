import { h } from "/static/lib/dom.js";
import { duration, number, oneOf, pictureSize } from "../args.js";
import { unsupported } from "../failure.js";
import { capture } from "../media/capture.js";
import { askFor } from "../media/devices.js";
import { stream } from "../media/live.js";
import { encode } from "../media/picture.js";
import { record } from "../media/record.js";
import { save, settings } from "../settings.js";
import { sleep } from "../waits.js";

/** @import { Ability, Command } from "./index.js" */

/** How long a camera takes to find its exposure. */
const SETTLE_MS = 600;
const CLIP_TYPES = ["video/mp4;codecs=avc1", "video/mp4", "video/webm"];
/** A minute at this rate is well within the hub's limit for a file. */
const CLIP_BITS_PER_SECOND = 2_500_000;

/** @type {Command["run"]} */
async function list() {
  const lenses = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
  const devices = lenses.map((lens) => {
    const [mode] = /** @type {InputDeviceInfo} */ (lens).getCapabilities?.().facingMode ?? [];
    return { id: "camera", name: lens.label, position: { user: "front", environment: "back" }[mode] ?? "unspecified" };
  });
  return { data: { devices } };
}

/** @type {Command["run"]} */
async function snap(call) {
  const size = pictureSize(call.args);
  const delay = number(call.args, "delayMs", { most: 10_000, usual: 0 });
  const { video, since } = await capture(call);
  await sleep(Math.max(delay, since + SETTLE_MS - performance.now()), call.signal);
  const { file, width, height } = await encode(video, size);
  return { data: { format: "jpg", width, height }, file };
}

/** @type {Command["run"]} */
async function clip(call) {
  const ms = duration(call.args);
  oneOf(call.args, "format", ["mp4"]);
  const mimeType = CLIP_TYPES.find((type) => window.MediaRecorder?.isTypeSupported(type));
  if (!mimeType) throw unsupported("recording video");
  const { stream } = await capture(call);
  const { file, durationMs } = await record(stream, { mimeType, videoBitsPerSecond: CLIP_BITS_PER_SECOND }, ms, call.signal);
  return { data: { format: mimeType.includes("mp4") ? "mp4" : "webm", durationMs, hasAudio: false }, file };
}

function options() {
  const choice = h("select", "", new Option("Front", "front"), new Option("Back", "back"));
  choice.addEventListener("change", () => save({ facing: choice.value }));
  choice.value = settings().facing;
  return h("label", "options", h("span", "grow muted small", "Default camera"), choice);
}

/** @type {Ability} */
export const camera = {
  id: "camera",
  title: "Camera",
  about: "Pictures, clips and live video",
  icon: "M3 9a2 2 0 0 1 2-2h2.5L9 4.5h6L16.5 7H19a2 2 0 0 1 2 2v8.5a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2zM12 9.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7z",
  options,
  lacking: !navigator.mediaDevices,
  ask: () => askFor("camera"),
  commands: {
    "camera.list": { label: "List of cameras", run: list },
    "camera.snap": { label: "Picture", run: snap },
    "camera.clip": { label: "Video clip", run: clip },
    "camera.live": { label: "Live video", run: stream },
  },
};
