/** @import { Cell } from "../lib/cell.js" */
/** @import { Device, Reading } from "../types.js" */
import { fill, h } from "../lib/dom.js";
import { busy, button, section, trouble } from "../lib/ui.js";
import { call } from "./call.js";

/** @typedef {(level: number | string) => Promise<boolean>} Setter */
/** @typedef {(error: unknown) => void} Report */

/** @type {(id: string, set: Setter, report: Report) => {element: HTMLElement, show: (level: number) => void}} */
function toggle(id, set, report) {
  const element = h("input", { type: "checkbox", role: "switch", "aria-label": id });
  element.onclick = (event) => {
    // It moves when the device has obeyed, not when it is pressed.
    event.preventDefault();
    const level = Number(element.checked);
    busy(element, () => set(level), report);
  };
  const show = (/** @type {number} */ level) => {
    element.checked = level !== 0;
  };
  return { element, show };
}

/** @type {typeof toggle} */
function dial(id, set, report) {
  const input = h("input", { type: "number", step: "any", required: true, "aria-label": `Level of ${id}` });
  const submit = h("button", { "aria-label": `Set ${id}` }, "Set");
  const element = h("form", "row level", input, submit);
  element.onsubmit = (event) => {
    event.preventDefault();
    busy(submit, async () => (await set(input.value)) && element.reset(), report);
  };
  const show = (/** @type {number} */ level) => {
    input.placeholder = String(level);
  };
  return { element, show };
}

/** For an output whose level is not known, where a switch would have to guess. @type {typeof toggle} */
function onAndOff(id, set, report) {
  const buttons = ["Off", "On"].map((word, level) =>
    button(word, () => set(level), { "aria-label": `Turn ${id} ${word}` }, report),
  );
  return { element: h("div", "row", ...buttons), show() {} };
}

/** @type {(node: string, device: Device, latest: Cell<Map<string, Reading>>, signal: AbortSignal) => HTMLElement} */
function output(node, { id, about, fields }, latest, signal) {
  const [slot, problem] = [h("div"), trouble()];
  const name = `${id}.value`;
  /** @type {typeof toggle | undefined} */
  let kind;
  /** @type {ReturnType<typeof toggle>} */
  let control;
  /** The sample that was the latest when the output was last set, and is wrong since. @type {string | null | undefined} */
  let outdated;

  /** @type {Setter} */
  async function set(value) {
    if (!(await call(node, "output.set", { device: id, value }))) return false;
    outdated = latest.value.get(name)?.time;
    control.show(Number(value));
    return true;
  }

  // No manifest says which outputs are switches. One is taken for it until it shows a unit or another level.
  const hasUnit = fields?.some((field) => field.name === "value" && field.unit);
  latest.watch(signal, (all) => {
    const reading = all.get(name);
    const level = reading?.available ? Number(reading.value) : Number.NaN;
    const known = !Number.isNaN(level);
    const fitting = kind === dial || hasUnit || (known && level !== 0 && level !== 1) ? dial : known ? toggle : onAndOff;
    if (kind !== fitting) {
      kind = fitting;
      control = kind(id, set, problem.report);
      fill(slot, control.element);
    }
    if (known && reading?.time !== outdated) control.show(level);
  });
  return h(
    "li",
    "stack",
    h("div", "row", h("div", "grow", h("h3", "", id), h("p", "muted small about", about)), slot),
    problem.element,
  );
}

/**
 * A switch or a level for each of a node's outputs.
 * @type {(node: string, devices: Device[], latest: Cell<Map<string, Reading>>, signal: AbortSignal) => HTMLElement | false}
 */
export function outputs(node, devices, latest, signal) {
  const rows = devices.filter((device) => device.writable).map((device) => output(node, device, latest, signal));
  return rows.length > 0 && section("Controls", false, h("ul", "card rows", ...rows));
}
