/**
 * Makes a file of what source shows now.
 *
 * @param {HTMLVideoElement | ImageBitmap} source
 * @param {{maxWidth: number, quality: number}} size
 */
export async function encode(source, { maxWidth, quality }, type = "image/jpeg") {
  const full = source instanceof HTMLVideoElement ? { width: source.videoWidth, height: source.videoHeight } : source;
  const width = Math.min(full.width, maxWidth);
  const height = Math.max(1, Math.round((full.height * width) / full.width));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d", { alpha: false })?.drawImage(source, 0, 0, width, height);
  /** @type {Blob | null} */
  const file = await new Promise((made) => canvas.toBlob(made, type, quality));
  canvas.width = 0; // Safari is slow to free it, and then refuses new ones
  if (!file) throw new Error("the picture could not be encoded");
  return { file, width, height };
}
