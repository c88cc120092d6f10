import { post } from "../lib/api.js";
import { svg } from "../lib/dom.js";

/** The light border that scanners need, in modules. */
const MARGIN = 4;

/** @type {(text: string, label: string) => Promise<SVGElement>} */
export async function qr(text, label) {
  /** @type {{rows: string[]}} */
  const { rows } = await post("/qr", { text });
  const runs = rows.flatMap((row, y) =>
    [...row.matchAll(/#+/g)].map(({ index, 0: run }) => `M${index} ${y}h${run.length}v1H${index}z`),
  );
  const side = rows.length + 2 * MARGIN;
  const viewBox = `${-MARGIN} ${-MARGIN} ${side} ${side}`;
  return svg("svg", { class: "qr", viewBox, role: "img", "aria-label": label }, svg("path", { d: runs.join("") }));
}
