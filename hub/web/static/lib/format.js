import { h } from "./dom.js";

const decimals = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 });
const digits = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 4 });

/** @param {number} n */
export const number = (n) => (Math.abs(n) < 1 ? digits : Math.abs(n) < 1e6 ? decimals : compact).format(n);

/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A reading's value, without its unit. */
export function value(/** @type {unknown} */ v) {
  if (typeof v === "boolean") return v ? "on" : "off";
  return typeof v === "number" ? number(v) : String(v);
}

/** The time of day if it is today, and otherwise with the date. */
export function moment(/** @type {string | number} */ time, seconds = false) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? {} : /** @type {const} */ ({ month: "short", day: "numeric" });
  return date.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit", second: seconds ? "2-digit" : undefined });
}

const relative = new Intl.RelativeTimeFormat("en");
const UNITS = /** @type {const} */ ([
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
]);

function fromNow(/** @type {string} */ time) {
  const ms = Date.parse(time) - Date.now();
  const unit = UNITS.find(([, length]) => Math.abs(ms) >= 0.97 * length);
  if (!unit) return ms > 5000 ? "in under a minute" : "just now";
  return relative.format(Math.round(ms / unit[1]), unit[0]);
}

/** A time as "5 minutes ago", which [keepTime] keeps true. */
export const ago = (/** @type {string} */ time) =>
  h("time", { class: "ago", datetime: time, title: new Date(time).toLocaleString() }, fromNow(time));

export function keepTime() {
  setInterval(() => {
    for (const time of document.querySelectorAll("time.ago")) time.textContent = fromNow(time.getAttribute("datetime") ?? "");
  }, 15_000);
}

/** An error as a sentence. */
export function sentence(/** @type {unknown} */ error) {
  const { message = String(error), outcome, code } = /** @type {{message?: string, outcome?: string, code?: string}} */ (error);
  // Only a word that is plainly English gets a capital: a message may begin with a name.
  const text = message.replace(
    /^(the|this|there|an?|no|nobody|only|cannot|unknown|stopped)\b/,
    (w) => w[0].toUpperCase() + w.slice(1),
  );
  const unsure = outcome === "unknown" && code !== "cancelled" ? " It may or may not have taken effect." : "";
  return text.replace(/[^.?!]$/, "$&.") + unsure;
}
