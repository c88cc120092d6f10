import { duration } from "../args.js";
import { askFor, open } from "../media/devices.js";
import { record } from "../media/record.js";
import { SAMPLE_RATE, toWAV } from "../media/wav.js";

/** @import { Ability, Command } from "./index.js" */

/** What is made for calls would erase every sound but speech. */
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

/** @type {Command["run"]} */
async function listen({ args, signal, fail }) {
  const ms = duration(args);
  const stream = await open("microphone", UNPROCESSED, signal, fail);
  const recording = await record(stream, { audioBitsPerSecond: 128_000 }, ms, signal);
  const { file, durationMs } = await toWAV(recording.file);
  return { data: { format: "wav", durationMs, sampleRate: SAMPLE_RATE }, file };
}

/** @type {Ability} */
export const microphone = {
  id: "microphone",
  title: "Microphone",
  about: "Recordings of up to a minute",
  icon: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  lacking: !navigator.mediaDevices || !window.MediaRecorder,
  ask: () => askFor("microphone"),
  commands: { "audio.record": { label: "Sound recording", run: listen } },
};
