// What the phone remembers, apart from its key.

/** @typedef {{label: string, time: number, problem?: string}} PastUse */
/**
 * @typedef {object} Settings
 * @property {string} name is empty until the phone has joined
 * @property {string[]} on the abilities that are switched on
 * @property {string} facing the camera for calls that name none
 * @property {PastUse[]} uses newest first
 */

const KEY = "tendril-companion";
const VERSION = 1;

/** @returns {Readonly<Settings>} */
export function settings() {
  const fresh = { name: "", on: [], facing: "front", uses: [] };
  try {
    const { version, ...kept } = JSON.parse(localStorage.getItem(KEY) ?? "{}");
    return version === VERSION ? { ...fresh, ...kept } : fresh;
  } catch {
    return fresh;
  }
}

/** @param {Partial<Settings>} changes */
export function save(changes) {
  localStorage.setItem(KEY, JSON.stringify({ version: VERSION, ...settings(), ...changes }));
}
