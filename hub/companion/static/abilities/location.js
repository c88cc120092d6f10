import { number, oneOf } from "../args.js";
import { Failure } from "../failure.js";
import { refused, unattended } from "../permission.js";

/** @import { Ability, Command } from "./index.js" */

/** A fix within this many metres counts as precise. */
const PRECISE_METERS = 100;

/** @param {PositionOptions} options @returns {Promise<GeolocationPosition>} */
function locate(options) {
  return new Promise((found, failed) =>
    navigator.geolocation.getCurrentPosition(
      found,
      (error) => {
        if (error.code === error.PERMISSION_DENIED) failed(refused("location"));
        else if (error.code === error.TIMEOUT)
          failed(new Failure("timeout", `no fix came within ${options.timeout} ms`, "failed"));
        else failed(new Failure("unavailable", "the phone cannot tell where it is: check that its location service is on"));
      },
      options,
    ),
  );
}

/** @type {Command["run"]} */
async function get({ args }) {
  const options = {
    enableHighAccuracy: oneOf(args, "desiredAccuracy", ["balanced", "coarse", "precise"]) === "precise",
    maximumAge: number(args, "maxAgeMs", { most: 86_400_000, usual: 0 }),
    timeout: number(args, "timeoutMs", { most: 60_000, usual: 10_000 }),
  };
  const { coords, timestamp } = await unattended("geolocation", () => locate(options));
  const data = {
    lat: coords.latitude,
    lon: coords.longitude,
    accuracyMeters: coords.accuracy,
    altitudeMeters: coords.altitude ?? undefined,
    speedMps: coords.speed ?? undefined,
    headingDeg: coords.heading ?? undefined,
    timestamp: new Date(timestamp).toISOString(),
    isPrecise: coords.accuracy <= PRECISE_METERS,
    source: "unknown", // browsers do not say
  };
  return { data };
}

/** @type {Ability} */
export const location = {
  id: "location",
  title: "Location",
  about: "Where this phone is, when asked",
  icon: "M12 21s-7-6-7-11a7 7 0 0 1 14 0c0 5-7 11-7 11zM12 7.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
  lacking: !navigator.geolocation,
  // Only the permission matters here: a fix may be slow, or come only outdoors.
  ask: () =>
    locate({ maximumAge: Infinity, timeout: 1000 }).catch((failure) => {
      if (failure.code === "denied") throw failure;
    }),
  commands: { "location.get": { label: "Location fix", run: get } },
};
