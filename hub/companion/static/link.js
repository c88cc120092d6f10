// The connection to the hub. hub/companion/wire.go describes the conversation.

import { prove } from "./identity.js";
import { sleep } from "./waits.js";

/** @typedef {{code: string, message: string}} Reason */
/**
 * @typedef {object} Listener
 * @property {() => object} hello gives what the hello holds besides the proof
 * @property {(message: any) => void} message
 * @property {(id: number, body: Uint8Array) => void} frame
 * @property {(reason: Reason) => boolean} ended says whether to connect again
 */

const VERSION = 1;
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 8000;
/** The hub speaks every 4 s. */
const SILENCE_MS = 12_000;
const ID_BYTES = 4;
const PIECE_BYTES = 64 << 10;
const LOST = { code: "offline", message: "the hub cannot be reached" };

/** Keeps connecting until it is closed. What is sent while there is no connection is dropped. */
export class Link {
  #key;
  #listener;
  /** @type {WebSocket | undefined} */
  #socket;
  #greeted = false;
  #pause = FIRST_PAUSE_MS;
  /** While connected it measures silence, and otherwise the pause. */
  #timer = 0;
  #life = new AbortController();

  /** @param {CryptoKeyPair} key @param {Listener} listener */
  constructor(key, listener) {
    this.#key = key;
    this.#listener = listener;
    const hurry = () => this.#socket || this.#connect();
    addEventListener("online", hurry, { signal: this.#life.signal });
    document.addEventListener("visibilitychange", hurry, { signal: this.#life.signal });
    this.#connect();
  }

  close() {
    this.#life.abort();
    this.#hangUp();
  }

  /** @param {object} message */
  send(message) {
    if (this.#greeted) this.#socket?.send(JSON.stringify(message));
  }

  /** @param {number} id @param {Uint8Array} body */
  sendFrame(id, body) {
    const frame = new Uint8Array(ID_BYTES + body.length);
    new DataView(frame.buffer).setUint32(0, id);
    frame.set(body, ID_BYTES);
    if (this.#greeted) this.#socket?.send(frame);
  }

  /** Sends little at a time, so that nothing waits behind it. @param {number} id @param {Blob} file @param {AbortSignal} signal */
  async sendFile(id, file, signal) {
    const bytes = new Uint8Array(await file.arrayBuffer());
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      while ((this.#socket?.bufferedAmount ?? 0) > 2 * PIECE_BYTES) await sleep(10, signal);
      signal.throwIfAborted();
      this.sendFrame(id, bytes.subarray(at, at + PIECE_BYTES));
    }
  }

  #connect() {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/companion/socket`);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => this.#receive(socket, data);
    socket.onclose = () => this.#end(LOST);
    this.#socket = socket;
    this.#after(SILENCE_MS, () => this.#end(LOST));
  }

  /** @param {WebSocket} socket @param {string | ArrayBuffer} data */
  async #receive(socket, data) {
    this.#after(SILENCE_MS, () => this.#end(LOST));
    if (typeof data !== "string") return this.#listener.frame(new DataView(data).getUint32(0), new Uint8Array(data, ID_BYTES));
    const message = JSON.parse(data);
    if (message.type === "bye") return this.#end(message.error);
    if (message.type === "challenge") {
      const proof = await prove(this.#key, message.challenge);
      if (socket !== this.#socket) return;
      this.#greeted = true;
      return this.send({ type: "hello", version: VERSION, clock: Date.now(), ...proof, ...this.#listener.hello() });
    }
    if (message.type === "state") {
      this.#pause = FIRST_PAUSE_MS;
      this.send({ type: "clock", clock: Date.now() });
    }
    this.#listener.message(message);
  }

  /** @param {Reason} reason */
  #end(reason) {
    this.#hangUp();
    if (!this.#listener.ended(reason)) return this.close();
    // Phones that lost the same hub should not all return at once.
    this.#after(this.#pause * (0.5 + Math.random() / 2), () => this.#connect());
    this.#pause = Math.min(2 * this.#pause, LONGEST_PAUSE_MS);
  }

  #hangUp() {
    clearTimeout(this.#timer);
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    this.#socket = undefined;
    this.#greeted = false;
  }

  /** @param {number} ms @param {() => void} callback */
  #after(ms, callback) {
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(callback, ms);
  }
}
