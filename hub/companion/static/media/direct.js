// Seeks a WebRTC path to a viewer. If any step fails the relay simply goes on.

import { onEnd } from "../waits.js";

/** @import { Signal } from "/static/live.js" */

/** The longer side of the picture, in pixels. Each viewer costs the phone an encoder. */
const MAX_SIDE = 1280;

/**
 * Offers the camera as H.264, and returns the function that takes the viewer's signals.
 *
 * @param {MediaStream} stream
 * @param {RTCIceServer[] | undefined} iceServers
 * @param {(signal: Signal) => void} say
 * @param {AbortSignal} life
 * @returns {(signal: Signal) => void}
 */
export function offerDirect(stream, iceServers, say, life) {
  /** @type {RTCPeerConnection | undefined} */
  let peer;

  async function offer() {
    const sendable = RTCRtpSender.getCapabilities("video")?.codecs ?? [];
    const codecs = sendable.filter(({ mimeType }) => mimeType === "video/H264");
    if (codecs.length === 0) return;
    peer = new RTCPeerConnection({ iceServers });
    onEnd(life, () => peer?.close());
    const [track] = stream.getVideoTracks();
    const { width = 0, height = 0 } = track.getSettings();
    const sendEncodings = [{ scaleResolutionDownBy: Math.max(1, width / MAX_SIDE, height / MAX_SIDE) }];
    peer.addTransceiver(track, { direction: "sendonly", sendEncodings }).setCodecPreferences(codecs);
    peer.onicecandidate = ({ candidate }) => candidate?.candidate && say({ type: "candidate", candidate: candidate.toJSON() });
    await peer.setLocalDescription();
    say({ type: "offer", sdp: peer.localDescription?.sdp });
  }

  offer().catch(console.warn);
  return ({ type, sdp, candidate }) => {
    if (type === "answer") peer?.setRemoteDescription({ type, sdp }).catch(console.warn);
    else if (type === "candidate") peer?.addIceCandidate(candidate).catch(console.warn);
  };
}
