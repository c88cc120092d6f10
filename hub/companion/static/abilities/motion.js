import { Failure } from "../failure.js";
import { refused } from "../permission.js";
import { onEnd, within } from "../waits.js";

/** @import { Ability, Values } from "./index.js" */
/** @typedef {{force: number, tilt: number}} Sample */

const REPORT_MS = 1000;
const FIRST_SAMPLE_MS = 2000;
/** In m/s². A phone on a table stays below it, and one in a hand does not. */
const MOVING = 0.3;
const UNAVAILABLE = { acceleration: null, moving: null, tilt: null };
const SILENT = "no motion data comes: the phone has no such sensor, or its browser needs Motion switched off and on again";

/** @param {(sample: Sample) => void} heard @param {AbortSignal} signal */
function listen(heard, signal) {
  /** @param {DeviceMotionEvent} event */
  const sample = ({ acceleration: own, accelerationIncludingGravity: total }) => {
    if (total?.z == null) return;
    const [x, y, z] = [total.x ?? 0, total.y ?? 0, total.z];
    // Without a gyroscope, gravity can be taken out only by its size.
    const force = own?.z == null ? Math.abs(Math.hypot(x, y, z) - 9.81) : Math.hypot(own.x ?? 0, own.y ?? 0, own.z);
    // Browsers disagree on the sign of z, so face up and face down are alike.
    heard({ force, tilt: (Math.atan2(Math.hypot(x, y), Math.abs(z)) * 180) / Math.PI });
  };
  addEventListener("devicemotion", sample, { signal });
}

/** @param {Sample} sample @returns {Values} */
function valuesOf({ force, tilt }) {
  return { acceleration: Math.round(force * 10) / 10, moving: force > MOVING, tilt: Math.round(tilt) };
}

async function read() {
  const reading = new AbortController();
  const next = new Promise((heard) => listen(heard, reading.signal));
  return valuesOf(await within(next, FIRST_SAMPLE_MS, new Failure("unavailable", SILENT)).finally(() => reading.abort()));
}

/** @type {Ability} */
export const motion = {
  id: "motion",
  title: "Motion",
  about: "Reports movement and tilt",
  icon: "M3 12h4l2.5-7 5 14 2.5-7h4",
  lacking: !window.DeviceMotionEvent,
  async ask() {
    const answer = await /** @type {any} */ (DeviceMotionEvent).requestPermission?.();
    if (answer === "denied") throw refused("motion");
    await read();
  },
  start({ signal, report }) {
    /** The latest tilt, with the greatest force since the last report. @type {Sample | undefined} */
    let peak;
    let reported = "";
    listen(({ force, tilt }) => {
      peak = { force: Math.max(force, peak?.force ?? 0), tilt };
    }, signal);
    const tell = () => {
      const values = peak && !document.hidden ? valuesOf(peak) : UNAVAILABLE;
      if (JSON.stringify(values) !== reported) report(values);
      [peak, reported] = [undefined, JSON.stringify(values)];
    };
    const timer = setInterval(tell, REPORT_MS);
    document.addEventListener("visibilitychange", tell, { signal });
    onEnd(signal, () => clearInterval(timer));
  },
  commands: { "sensor.read": { label: "Motion reading", run: async () => ({ data: await read() }) } },
};
