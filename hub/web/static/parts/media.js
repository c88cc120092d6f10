/** @import { Media } from "../types.js" */
import { url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";

export const fileURL = (/** @type {Media} */ file) => url`/api/v1/files/${file.sha256}`;

/**
 * Shows a file. Its type is only its sender's word: the hub serves what is not truly media as a download.
 * @type {(file: Media, alt: string) => HTMLElement}
 */
export function media(file, alt) {
  const src = fileURL(file);
  const download = h("a", { href: src, download: true }, `Download the file (${number(Math.ceil(file.size / 1000))} kB)`);
  const kind = file.type?.split("/")[0];
  if (kind === "video" || kind === "audio") return h(kind, { class: "media", src, controls: true, preload: "metadata" });
  if (kind !== "image") return download;
  const picture = h("img", { src, alt, loading: "lazy" });
  const link = h("a", { class: "media", href: src, target: "_blank" }, picture);
  picture.onerror = () => link.replaceWith(download);
  return link;
}
