// An ability is one file here and one line below, with its other half in hub/companion/abilities.go.

import { battery } from "./battery.js";
import { camera } from "./camera.js";
import { canvas } from "./canvas.js";
import { location } from "./location.js";
import { microphone } from "./microphone.js";
import { motion } from "./motion.js";
import { notifications } from "./notifications.js";

/** @import { Args } from "../args.js" */
/** @typedef {Record<string, number | boolean | null>} Values by field; null is unavailable */
/**
 * @typedef {object} Call
 * @property {Args} args
 * @property {AbortSignal} signal ends with the call, however that ends
 * @property {(why: Error) => void} fail ends the call from outside its run
 * @property {(frame: Uint8Array) => void} sendFrame for live video
 * @property {(frame: Uint8Array) => void} [onFrame] to be set before run first waits
 */
/**
 * @typedef {object} Command
 * @property {string} label what the holder is told
 * @property {(call: Call) => Promise<{data?: unknown, file?: Blob} | undefined>} run
 */
/**
 * @typedef {object} Life
 * @property {AbortSignal} signal ends when the ability is switched off
 * @property {(values: Values) => void} report
 * @property {() => void} switchOff
 */
/**
 * @typedef {object} Ability
 * @property {string} id
 * @property {string} title
 * @property {string} about
 * @property {string} icon an SVG path, in a square of 24
 * @property {() => HTMLElement} [options] makes what the holder can set while it is on
 * @property {boolean} [lacking] whether this browser cannot do it
 * @property {boolean} [background] whether it works while the page is hidden
 * @property {() => Promise<unknown>} [ask] gets the browser's permission, as the holder switches it on
 * @property {(life: Life) => void} [start] begins what it does between calls
 * @property {() => void} [halt] undoes what it shows
 * @property {Record<string, Command>} commands
 */

/** @type {Ability[]} */
export const abilities = [camera, microphone, location, motion, battery, notifications, canvas];
