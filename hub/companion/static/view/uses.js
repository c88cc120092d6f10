// Tells the holder what the hub is using now, and what it used lately.

import { h, keyed } from "/static/lib/dom.js";
import { moment, sentence } from "/static/lib/format.js";
import { settings } from "../settings.js";
import { element, iconOf } from "./dom.js";

/** @import { Ability } from "../abilities/index.js" */
/** @import { Phone } from "../phone.js" */
/** @import { PastUse } from "../settings.js" */
/** @typedef {{ability: Ability, labels: string, now: boolean}} Banner */

/** A picture is taken faster than the eye can catch a banner, so the last one stays a while. */
const LINGER_MS = 3000;

/** Returns the function that brings the banners and the list up to date. @param {Phone} phone */
export function useDisplay({ calls, switches }) {
  const showRecent = keyed(element("#recent"), recentUse);
  const showBanners = keyed(element("#in-use"), (/** @type {Banner} */ use) =>
    banner(use, () => switches.switchOff(use.ability)),
  );
  /** @type {Banner[]} */
  let shown = [];
  let timer = 0;

  /** @param {Banner[]} banners */
  function show(banners) {
    shown = banners.filter(({ ability }) => switches.on.includes(ability));
    showBanners(shown);
  }

  return () => {
    showRecent(settings().uses);
    const active = [...new Set(calls.uses.map(({ ability }) => ability))].map((ability) => {
      const labels = new Set(calls.uses.filter((use) => use.ability === ability).map(({ label }) => label));
      return { ability, labels: [...labels].join(", "), now: true };
    });
    clearTimeout(timer);
    if (active.length > 0) return show(active);
    show(shown.map((use) => ({ ...use, now: false })));
    timer = window.setTimeout(show, LINGER_MS, []);
  };
}

/** @param {Banner} use @param {() => void} switchOff */
function banner({ ability, labels, now }, switchOff) {
  return h(
    "div",
    { class: now ? "bar now" : "bar", "data-use": ability.id },
    iconOf(ability),
    h("p", "grow", h("strong", "", `${ability.title} ${now ? "in use" : "just used"}`), h("span", "small", labels)),
    h("button", { type: "button", "aria-label": `Switch off ${ability.title}`, click: switchOff }, "Switch off"),
  );
}

/** @param {PastUse} use */
function recentUse({ label, time, problem }) {
  const why = problem && h("p", "muted small", sentence(problem));
  return h("li", "row", h("span", "grow", label), h("time", "muted small", moment(time)), why);
}
