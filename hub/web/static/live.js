// Shows a node's camera or screen. Pictures start on the hub's relay and move to
// WebRTC if that connects; nodeproto/live.go describes the conversation.

import { openSocket, url } from "./lib/api.js";
import { Painter } from "./lib/painter.js";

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
