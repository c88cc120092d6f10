import { h } from "/static/lib/dom.js";
import { sentence } from "/static/lib/format.js";
import { abilities } from "../abilities/index.js";
import { element, iconOf, setText } from "./dom.js";

/** @import { Ability } from "../abilities/index.js" */
/** @import { Phone } from "../phone.js" */

/** Sets up the switches, and returns the function that brings them up to date. @param {Phone} phone */
export function abilityList(phone) {
  const updates = abilities.map((ability) => addRow(ability, phone));
  return () => {
    for (const update of updates) update();
  };
}

/** @param {Ability} ability @param {Phone} phone */
function addRow(ability, { switches, calls }) {
  const { id, title, lacking } = ability;
  const about = h(
    "span",
    { id: `about-${id}`, class: "about muted small" },
    lacking ? "This browser cannot do it" : ability.about,
  );
  const toggle = h("input", {
    type: "checkbox",
    role: "switch",
    disabled: lacking,
    "aria-label": title,
    "aria-describedby": about.id,
  });
  toggle.addEventListener("change", () => (toggle.checked ? switches.switchOn(ability) : switches.switchOff(ability)));
  const problem = h("p", { class: "notice bad small", role: "alert" });
  const label = h("label", "", iconOf(ability), h("span", "grow", h("strong", "", title), about), toggle);
  const row = h("li", { "data-ability": id }, label, problem, ability.options?.());
  element("#abilities").append(row);

  return () => {
    const [on, asking] = [switches.on.includes(ability), switches.asking.has(ability)];
    const inUse = calls.uses.some((use) => use.ability === ability);
    toggle.checked = on || asking;
    toggle.setAttribute("aria-busy", String(asking));
    row.className = inUse ? "on in-use" : on ? "on" : "";
    setText(problem, sentence(switches.problems.get(ability) ?? ""));
  };
}
