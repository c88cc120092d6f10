import { sleep, until } from "../waits.js";

/**
 * Records for a time. If signal ends first, the recording stops and is thrown away.
 *
 * @param {MediaStream} stream
 * @param {MediaRecorderOptions} options
 * @param {number} ms
 * @param {AbortSignal} signal
 */
export async function record(stream, options, ms, signal) {
  const recorder = new MediaRecorder(stream, options);
  /** @type {Promise<BlobEvent>} */
  const done = new Promise((ondataavailable) => Object.assign(recorder, { ondataavailable }));
  const began = performance.now();
  recorder.start();
  await sleep(ms, signal).finally(() => recorder.state === "inactive" || recorder.stop());
  const durationMs = Math.round(performance.now() - began);
  const { data } = await until(done, signal);
  if (data.size === 0) throw new Error("the browser recorded nothing");
  return { file: new Blob([data], { type: options.mimeType ?? data.type }), durationMs };
}
