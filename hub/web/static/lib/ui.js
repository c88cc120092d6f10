// The small pieces that pages are put together from.

/** @import { Attributes, Child } from "./dom.js" */
/** @import { Icon } from "./icons.js" */
import { fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";

/** Where failures are shown that have no place of their own. The shell puts it on the page. */
export const toasts = h("div", { class: "toasts", role: "alert" });

/** Shows a failure until it is dismissed or another comes. */
export function toast(/** @type {unknown} */ error) {
  if (!error) return;
  const dismiss = button(icon("close"), () => fill(toasts), { class: "quiet square", "aria-label": "Dismiss" });
  fill(toasts, h("div", "toast", h("p", "grow", sentence(error)), dismiss));
}

/** A place for a failure. Its report shows one, or with undefined clears it. */
export function trouble() {
  const element = h("p", { class: "notice bad", role: "alert", hidden: true });
  const report = (/** @type {unknown} */ error) => {
    element.hidden = !error;
    element.textContent = error ? sentence(error) : "";
  };
  return { element, report };
}

/**
 * Marks a control busy while it acts. Unlike a disabled one, it keeps the focus.
 * @param {Element} control
 * @param {() => unknown} act
 * @param {(error: unknown) => void} [report]
 */
export async function busy(control, act, report = toast) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  report(undefined);
  try {
    await act();
  } catch (error) {
    report(error);
  } finally {
    control.removeAttribute("aria-busy");
  }
}

/**
 * A button that ignores the second half of a double click, which would otherwise
 * approve whatever has just moved under the pointer.
 * @type {(label: Child | Child[], act: () => unknown, attributes?: Attributes, report?: (error: unknown) => void) => HTMLButtonElement}
 */
export function button(label, act, attributes = {}, report = toast) {
  const element = h("button", { type: "button", ...attributes }, ...[label].flat());
  const click = (/** @type {MouseEvent} */ event) => event.detail < 2 && busy(element, act, report);
  element.addEventListener("click", click);
  return element;
}

/**
 * Asks before something that is hard to undo. The focus starts on Cancel.
 * @type {(question: string, yes: string, ...body: Child[]) => Promise<boolean>}
 */
export function confirm(question, yes, ...body) {
  const dialog = document.body.appendChild(h("dialog", { "aria-label": question }));
  const answers = [
    button("Cancel", () => dialog.close(), { autofocus: true }),
    button(yes, () => dialog.close("yes"), { class: "danger" }),
  ];
  dialog.append(h("div", "stack", h("h2", "", question), ...body, h("div", "row end", ...answers)));
  dialog.showModal();
  return new Promise((answer) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      answer(dialog.returnValue === "yes");
    });
  });
}

/** @type {(title: string, ...rest: Child[]) => HTMLElement} */
export const heading = (title, ...rest) => h("div", "row heading", h("h1", { class: "grow", tabindex: -1 }, title), ...rest);

/** @type {(title: string, action: Child, ...body: Child[]) => HTMLElement} */
export const section = (title, action, ...body) =>
  h("section", { class: "stack", "aria-label": title }, h("div", "row section-head", h("h2", "grow", title), action), ...body);

/**
 * What stands where there is nothing yet, and says what to do about it.
 * @type {(picture: Icon, title: string, ...advice: Child[]) => HTMLElement}
 */
export const empty = (picture, title, ...advice) =>
  h("div", { class: "empty", hidden: true }, icon(picture), h("h2", "", title), ...advice);

/** @type {(text: string, tone?: string) => HTMLElement} */
export const badge = (text, tone = "") => h("span", `badge ${tone}`, text);

/** @type {(label: string, options: [value: string, text: string][], attributes?: Attributes) => HTMLSelectElement} */
export const select = (label, options, attributes = {}) =>
  h("select", { "aria-label": label, ...attributes }, ...options.map(([value, text]) => h("option", { value }, text)));

/** @type {(label: string, input: () => void) => HTMLInputElement} */
export const searchBox = (label, input) =>
  h("input", { type: "search", placeholder: label, "aria-label": label, autocapitalize: "off", spellcheck: "false", input });

/** Returns a test for texts that hold every word of a query, in any case. */
export function matcher(/** @type {string} */ query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (/** @type {string} */ text) => words.every((word) => text.toLowerCase().includes(word));
}

/** Text to paste elsewhere. Over plain HTTP browsers lend no clipboard, so there it is only selected. */
export function copyable(/** @type {string} */ text) {
  const shown = h("pre", "grow", text);
  const copy = button("Copy", async () => {
    getSelection()?.selectAllChildren(shown);
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
  });
  return h("div", "row copyable", shown, copy);
}
