// The hub has checked the names and types of a call's arguments. These check the values.

import { Failure } from "./failure.js";

/** @typedef {Record<string, any>} Args */

/** Zero counts as left out. @param {Args} args @param {string} name @param {{least?: number, most: number, usual: number}} range */
export function number(args, name, { least = 0, most, usual }) {
  const value = Number(args[name] || usual);
  if (value < least || value > most) throw new Failure("bad_args", `${name} is ${value}; it must be from ${least} to ${most}`);
  return value;
}

/** The first choice is the default. @param {Args} args @param {string} name @param {string[]} choices */
export function oneOf(args, name, choices) {
  const value = String(args[name] || choices[0]);
  if (!choices.includes(value)) throw new Failure("bad_args", `${name} must be ${choices.join(" or ")}`);
  return value;
}

/** @param {Args} args */
export function duration(args) {
  return number(args, "durationMs", { least: 250, most: 60_000, usual: 3000 });
}

/** @param {Args} args */
export function pictureSize(args) {
  return {
    maxWidth: number(args, "maxWidth", { most: 65_535, usual: 1600 }),
    quality: number(args, "quality", { most: 1, usual: 0.9 }),
  };
}
