import { h, keyed } from "../lib/dom.js";

/** How many rows are kept beyond each edge, so that scrolling and the Tab key find them ready. */
const SPARE = 8;

/**
 * A list that has elements only for the rows in view. Its style sets --row, the height of each in pixels.
 * @template T
 * @param {string} label
 * @param {(item: T) => HTMLElement} render makes a row, which can take the focus
 * @param {AbortSignal} signal
 */
export function virtualList(label, render, signal) {
  const rows = h("ul", { "aria-label": label });
  const element = h("div", { class: "virtual card", scroll: draw, keydown }, rows);
  const place = keyed(
    rows,
    (/** @type {T} */ item) => h("li", "", render(item)),
    (item) => item,
  );
  /** @type {T[]} */
  let items = [];
  let first = 0;
  const rowHeight = () => Number.parseFloat(getComputedStyle(element).getPropertyValue("--row"));
  const focused = () => [...rows.children].findIndex((row) => row.contains(document.activeElement));
  const focus = (/** @type {number} */ index, preventScroll = false) =>
    /** @type {HTMLElement | undefined} */ (rows.children[index - first]?.firstElementChild)?.focus({ preventScroll });

  function draw() {
    const [height, held] = [rowHeight(), focused() < 0 ? -1 : first + focused()];
    if (!height) return;
    rows.style.height = `${items.length * height}px`;
    first = Math.max(Math.floor(element.scrollTop / height) - SPARE, 0);
    place(items.slice(first, first + Math.ceil(element.clientHeight / height) + 2 * SPARE));
    rows.style.paddingTop = `${first * height}px`;
    for (const [i, row] of [...rows.children].entries())
      [row.ariaPosInSet, row.ariaSetSize] = [`${first + i + 1}`, `${items.length}`];
    if (held >= 0 && focused() < 0) focus(held, true); // its row was made anew
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const page = Math.floor(element.clientHeight / rowHeight());
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const index = Math.min(Math.max(first + focused() + step, 0), items.length - 1);
    if (Math.abs(step) > 1) element.scrollTop = index * rowHeight();
    draw();
    focus(index);
  }

  const sizes = new ResizeObserver(() => requestAnimationFrame(draw));
  sizes.observe(element);
  signal.addEventListener("abort", () => sizes.disconnect());
  return {
    element,
    /** @param {T[]} next an item that is the same object as before keeps its row */
    show(next) {
      items = next;
      element.hidden = items.length === 0;
      draw();
    },
  };
}
