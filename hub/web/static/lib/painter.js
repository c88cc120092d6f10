// Turns the JPEG files or H.264 units of a live view into a picture.

/** @import { Format } from "../live.js" */

/** Decodes pictures onto a canvas, and shows each as soon as it can. */
export class Painter {
  #canvas = document.createElement("canvas");
  #first;
  #failed;
  #closed = false;
  #busy = false;
  /** @type {BlobPart[] | undefined} */
  #waiting;
  /** @type {VideoDecoder | undefined} */
  #decoder;
  #codec = "";

  /**
   * @param {'relay' | 'direct'} path
   * @param {(picture: HTMLElement) => void} first is given the canvas once it shows something
   * @param {(error: Error) => void} failed
   */
  constructor(path, first, failed) {
    this.#canvas.dataset.path = path;
    this.#first = first;
    this.#failed = failed;
  }

  /** While one is being decoded, only the latest of the others waits. @param {BlobPart[]} pieces */
  async jpeg(pieces) {
    this.#waiting = pieces;
    if (this.#busy) return;
    this.#busy = true;
    while (this.#waiting && !this.#closed) {
      const file = new Blob(this.#waiting, { type: "image/jpeg" });
      this.#waiting = undefined;
      const bitmap = await createImageBitmap(file).catch(() => undefined); // a camera's odd damaged frame
      if (bitmap) this.#draw(bitmap, bitmap.width, bitmap.height, "jpeg");
    }
    this.#busy = false;
  }

  /** Resolves once the decoder has room for more. @param {Uint8Array} unit @param {boolean} key */
  async h264(unit, key) {
    if (this.#closed) return;
    try {
      this.#decoder ??= new VideoDecoder({
        output: (frame) => this.#draw(frame, frame.displayWidth, frame.displayHeight, "h264"),
        error: this.#failed,
      });
      const decoder = this.#decoder;
      const codec = key ? codecOf(unit) : this.#codec;
      if (codec !== this.#codec) decoder.configure({ codec, optimizeForLatency: true });
      this.#codec = codec;
      decoder.decode(new EncodedVideoChunk({ type: key ? "key" : "delta", timestamp: performance.now() * 1000, data: unit }));
      while (decoder.decodeQueueSize > 2) await new Promise((room) => decoder.addEventListener("dequeue", room, { once: true }));
    } catch (error) {
      this.#failed(/** @type {Error} */ (error));
    }
  }

  /** @param {ImageBitmap | VideoFrame} picture @param {number} width @param {number} height @param {Format} format */
  #draw(picture, width, height, format) {
    const canvas = this.#canvas;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.getContext("2d", { alpha: false })?.drawImage(picture, 0, 0, width, height);
    picture.close();
    if (this.#closed || canvas.dataset.format) return;
    canvas.dataset.format = format;
    this.#first(canvas);
  }

  close() {
    this.#closed = true;
    if (this.#decoder?.state !== "closed") this.#decoder?.close();
  }
}

/** Names the profile and level that a keyframe's sequence parameter set states. @param {Uint8Array} unit */
function codecOf(unit) {
  const at = unit.findIndex((byte, i) => (byte & 0x1f) === 7 && unit[i - 1] === 1 && unit[i - 2] === 0 && unit[i - 3] === 0);
  return `avc1.${Array.from(unit.subarray(at + 1, at + 4), (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}
