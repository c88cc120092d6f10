// Forms made from a node's command specs. Values go as they were typed: the hub turns
// text into the types that a command wants, and says what is wrong with it.

/** @import { Offer, Schema } from "../types.js" */
import { upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { busy, section, select, trouble } from "../lib/ui.js";
import { call } from "./call.js";
import { exact } from "./exact.js";
import { media } from "./media.js";

/** @typedef {{input: HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement, hint?: string, read?: () => unknown}} Control */

/** @type {(name: string, schema: Schema, signal: AbortSignal) => Control} */
function control(name, schema, signal) {
  const type = [schema.type].flat().find((type) => type !== "null");
  const choices = type === "boolean" ? [true, false] : schema.enum;
  const typing = { autocapitalize: "off", autocomplete: "off", spellcheck: "false" };
  if (Array.isArray(choices)) {
    const words = choices.map(String);
    return {
      input: select(
        name,
        (words.length > 1 ? ["", ...words] : words).map((word) => [word, word]),
      ),
    };
  }
  if (schema.format === "file") {
    const input = h("input", { type: "file" });
    return { input, read: () => input.files && upload(input.files[0], signal) };
  }
  if (type === "array" && schema.items?.type === "string") {
    const input = h("textarea", { rows: 3, ...typing });
    return { input, hint: "one on each line", read: () => input.value.replace(/\n+$/, "").split("\n") };
  }
  if (type === "array" || type === "object") return { input: h("textarea", { rows: 3, ...typing }), hint: "as JSON" };
  if ((type === "number" || type === "integer") && !schema.format) {
    return { input: h("input", { type: "number", step: type === "number" ? "any" : 1 }) };
  }
  return { input: h("input", typing) };
}

/** @type {(node: string, offer: Offer, signal: AbortSignal) => HTMLFormElement} */
function form(node, offer, signal) {
  const needed = Array.isArray(offer.args?.required) ? [...offer.args.required] : [];
  const properties = { ...offer.args?.properties };
  if (offer.devices) {
    properties.device = { enum: offer.devices };
    needed.unshift("device");
  }
  const fields = [...new Set([...needed, ...Object.keys(properties)])].map((name) => {
    const schema = properties[name] ?? {};
    const { input, hint, read = () => input.value } = control(name, schema, signal);
    [input.name, input.required] = [name, needed.includes(name)];
    const caption = h("span", "", h("code", "strong", name), !input.required && h("span", "muted small", " optional"));
    const about = h("span", "muted small", [schema.description, hint].filter(Boolean).join(", "));
    return { input, read, element: h("label", "field", caption, input, about) };
  });

  const [submit, problem, answer] = [
    h("button", "primary", "Run"),
    trouble(),
    h("div", { class: "stack answer", role: "status" }),
  ];
  async function send() {
    fill(answer);
    const given = fields.filter(({ input }) => input.value !== "").map(async ({ input, read }) => [input.name, await read()]);
    const result = await call(node, offer.name, Object.fromEntries(await Promise.all(given)));
    if (!result) return;
    fill(
      answer,
      result.media && media(result.media, `The result of ${offer.name}`),
      h("pre", { tabindex: 0 }, result.data ? exact(result.data) : "Done."),
    );
  }
  const element = h("form", "stack", ...fields.map((field) => field.element), h("div", "", submit), problem.element, answer);
  element.onsubmit = (event) => {
    event.preventDefault();
    busy(submit, send, problem.report);
  };
  return element;
}

/** @type {(node: string, offers: Offer[], signal: AbortSignal) => HTMLElement | false} */
export function commands(node, offers, signal) {
  const rows = offers
    .filter((offer) => !offer.piped)
    .map((offer) => {
      const summary = h(
        "summary",
        { "aria-label": offer.name },
        h("code", "strong", offer.name),
        h("span", "muted small", offer.summary),
      );
      const details = h("details", { "data-command": offer.name }, summary);
      details.addEventListener("toggle", () => details.append(form(node, offer, signal)), { once: true });
      return h("li", "", details);
    });
  return rows.length > 0 && section("Commands", false, h("ul", "card rows commands", ...rows));
}
