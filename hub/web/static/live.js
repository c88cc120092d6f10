// Shows a node's camera or screen. Pictures start on the hub's relay and move to
// WebRTC if that connects; nodeproto/live.go describes the conversation.

import { openSocket, url } from "./lib/api.js";

/** @typedef {{node: string, device: string, command: string}} Target */
/** @typedef {{phase: 'connecting' | 'live' | 'failed', detail?: string}} State */
/** @typedef {{code: string, message: string}} Failure */
/** @typedef {'h264' | 'jpeg'} Format */
/**
 * @typedef {object} Signal
 * @property {string} type
 * @property {RTCIceServer[]} [servers]
 * @property {Format[]} [relay]
 * @property {Format[]} [direct]
 * @property {string} [sdp]
 * @property {RTCIceCandidateInit} [candidate]
 * @property {Failure} [error]
 */

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;
/** A node pings every 5 s. */
const SILENCE_MS = 20_000;
const MAX_PICTURE_BYTES = 4 << 20;
/** Only a person can put these right, and each try is a line in the audit log. */
const FINAL = ["denied", "bad_args", "unknown_node", "unknown_device", "unknown_command"];
const LOST = { code: "offline", message: "the connection was lost" };

/**
 * Puts a canvas or video into container, and keeps it live until the returned
 * function is called. While there is no picture the container holds none, so an
 * old one is never taken for the present. It may hold a button instead.
 *
 * @param {HTMLElement} container
 * @param {Target} target
 * @param {(state: State) => void} onState
 * @returns {() => void}
 */
export function watch(container, target, onState) {
  /** @type {HTMLElement | undefined} */
  let shown;
  /** @type {Call | undefined} */
  let call;
  let timer = 0;
  let pause = FIRST_PAUSE_MS;
  let decodes = "VideoDecoder" in window;

  /** @param {HTMLElement} [element] */
  function put(element) {
    shown?.remove();
    shown = element;
    if (element) container.append(element);
  }

  /** @param {string} label @param {boolean} confirmed */
  function ask(label, confirmed) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: label });
    button.addEventListener("click", () => begin(confirmed));
    put(button);
  }

  /** @param {HTMLElement} picture */
  function live(picture) {
    pause = FIRST_PAUSE_MS;
    picture.setAttribute("role", "img");
    picture.setAttribute("aria-label", `Live view of ${target.device} on ${target.node}`);
    put(picture);
    const { path, format } = picture.dataset;
    onState({
      phase: "live",
      detail: `${format === "h264" ? "H.264" : "JPEG"}, ${path === "direct" ? "direct" : "through the hub"}`,
    });
  }

  /** @param {Failure} failure */
  function ended({ code, message }) {
    put();
    if (code === "undecodable") decodes = false;
    if (code === "confirmation_required") {
      // A yes is for one call, so it is asked for again after any break.
      ask("Confirm and watch", true);
      onState({ phase: "failed", detail: "watching this is high tier, and needs your confirmation" });
      return;
    }
    if (FINAL.includes(code)) {
      ask("Try again", false);
    } else {
      timer = window.setTimeout(connect, pause, false);
      pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
    }
    onState({ phase: "failed", detail: message });
  }

  /** @param {boolean} confirmed */
  function connect(confirmed) {
    call = new Call(address(target, confirmed), decodes, live, ended);
  }

  /** @param {boolean} confirmed */
  function begin(confirmed) {
    put();
    connect(confirmed);
    onState({ phase: "connecting" });
  }

  begin(false);
  return () => {
    clearTimeout(timer);
    call?.close();
    put();
  };
}

/** @param {Target} target @param {boolean} confirmed */
function address({ node, device, command }, confirmed) {
  const query = new URLSearchParams();
  if (device) query.set("device", device);
  if (confirmed) query.set("confirm", "true");
  return `${url`/nodes/${node}/live/${command}`}?${query}`;
}

/** One conversation with a node. It calls back no more once it is closed. */
class Call {
  #socket;
  #live;
  #ended;
  #relay;
  #closed = false;
  #silence = 0;
  /** @type {RTCIceServer[]} */
  #servers = [];
  /** @type {RTCPeerConnection | undefined} */
  #peer;

  /**
   * @param {string} path
   * @param {boolean} decodes whether H.264 can be shown without WebRTC
   * @param {(picture: HTMLElement) => void} live
   * @param {(failure: Failure) => void} ended
   */
  constructor(path, decodes, live, ended) {
    this.#live = live;
    this.#ended = ended;
    this.#relay = new Painter("relay", live, (error) =>
      this.#end({ code: "undecodable", message: `cannot decode the video: ${error.message}` }),
    );
    this.#socket = openSocket(path);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () =>
      this.#send({ type: "start", relay: decodes ? ["h264", "jpeg"] : ["jpeg"], direct: directFormats() });
    this.#socket.onmessage = ({ data }) => this.#receive(new Uint8Array(data));
    this.#socket.onclose = () => this.#end(LOST);
    this.#heard();
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#silence);
    this.#socket.onmessage = null;
    this.#socket.close();
    this.#peer?.close();
    this.#relay.close();
  }

  /** @param {Failure} failure */
  #end(failure) {
    if (this.#closed) return;
    this.close();
    this.#ended(failure);
  }

  #heard() {
    clearTimeout(this.#silence);
    this.#silence = window.setTimeout(() => this.#end(LOST), SILENCE_MS);
  }

  /** @param {Signal} signal */
  #send(signal) {
    if (!this.#closed) this.#socket.send(new TextEncoder().encode(`s${JSON.stringify(signal)}`));
  }

  /** @param {Uint8Array<ArrayBuffer>} frame */
  async #receive(frame) {
    this.#heard();
    const kind = String.fromCharCode(frame[0] ?? 0);
    const body = frame.subarray(1);
    if (kind === "s") {
      // Only seeking the direct path can throw, and the relay goes on without it.
      await this.#obey(JSON.parse(new TextDecoder().decode(body))).catch(() => {});
    } else if ("jkd".includes(kind)) {
      await (kind === "j" ? this.#relay.jpeg([body]) : this.#relay.h264(body, kind === "k"));
      this.#send({ type: "got" });
    }
  }

  /** @param {Signal} signal */
  async #obey({ type, servers, sdp, candidate, error }) {
    if (type === "ice") this.#servers = servers ?? [];
    else if (type === "ping") this.#send({ type: "pong" });
    else if (type === "end") this.#end(error ?? LOST);
    else if (type === "offer" && sdp && !this.#peer) await this.#answer(sdp);
    else if (type === "candidate") await this.#peer?.addIceCandidate(candidate);
  }

  /** @param {string} sdp */
  async #answer(sdp) {
    const peer = new RTCPeerConnection({ iceServers: this.#servers });
    this.#peer = peer;
    let inUse = false;
    /** @param {HTMLElement} picture */
    const take = (picture) => {
      if (this.#closed) return;
      inUse = true;
      this.#relay.close();
      this.#send({ type: "direct" });
      this.#live(picture);
    };
    peer.onicecandidate = ({ candidate }) =>
      candidate?.candidate && this.#send({ type: "candidate", candidate: candidate.toJSON() });
    peer.onconnectionstatechange = () => inUse && peer.connectionState !== "connected" && this.#end(LOST);
    peer.ontrack = ({ track }) => play(track, take);
    peer.ondatachannel = ({ channel }) => paint(channel, new Painter("direct", take, () => {}));
    await peer.setRemoteDescription({ type: "offer", sdp });
    await peer.setLocalDescription();
    this.#send({ type: "answer", sdp: peer.localDescription?.sdp ?? "" });
  }
}

/** @returns {Format[]} */
function directFormats() {
  if (!("RTCPeerConnection" in window)) return [];
  const codecs = RTCRtpReceiver.getCapabilities("video")?.codecs ?? [];
  return codecs.some(({ mimeType }) => mimeType === "video/H264") ? ["h264", "jpeg"] : ["jpeg"];
}

/** @param {MediaStreamTrack} track @param {(picture: HTMLElement) => void} first */
function play(track, first) {
  const video = Object.assign(document.createElement("video"), { muted: true, autoplay: true, playsInline: true });
  Object.assign(video.dataset, { path: "direct", format: "h264" });
  // Until a frame has been presented the video is black, though it has loaded.
  video.requestVideoFrameCallback(() => first(video));
  video.srcObject = new MediaStream([track]);
  video.play().catch(() => {}); // where playing is forbidden, the relay goes on
}

/** @param {RTCDataChannel} channel @param {Painter} painter */
function paint(channel, painter) {
  /** @type {ArrayBuffer[]} */
  let pieces = [];
  let bytes = 0;
  channel.binaryType = "arraybuffer";
  channel.onmessage = ({ data }) => {
    if (typeof data === "string") {
      painter.jpeg(pieces);
      pieces = [];
      bytes = 0;
      return;
    }
    bytes += data.byteLength;
    if (bytes <= MAX_PICTURE_BYTES) pieces.push(data);
  };
}

/** Decodes pictures onto a canvas, and shows each as soon as it can. */
class Painter {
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
