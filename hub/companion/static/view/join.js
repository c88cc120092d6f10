import { settings } from "../settings.js";
import { element } from "./dom.js";

/** @import { Phone } from "../phone.js" */

const name = /** @type {HTMLInputElement} */ (element("#name"));
const invite = /** @type {HTMLInputElement} */ (element("#invite"));

/** Moves an invite out of the address, where it would be bookmarked and shared. */
function takeInvite() {
  if (!location.hash) return;
  invite.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}

/** Sets up the form, and returns the function that brings it up to date. @param {Phone} phone */
export function joinForm(phone) {
  takeInvite();
  addEventListener("hashchange", takeInvite);
  name.value = settings().name;
  element("#join").addEventListener("submit", (event) => {
    event.preventDefault();
    // A whole link does as well as the invite at its end.
    if (phone.phase !== "joining") phone.join(name.value.trim().replace(/\s+/g, "-"), invite.value.split("#").at(-1) ?? "");
  });
  let joining = false;
  return () => {
    if (joining && phone.phase !== "joining" && phone.phase !== "unpaired") invite.value = ""; // it is spent
    joining = phone.phase === "joining";
    element("#join button").setAttribute("aria-busy", String(joining));
  };
}
