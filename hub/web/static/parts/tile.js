/** @import { View } from "../types.js" */
import { Cell } from "../lib/cell.js";
import { fill, h } from "../lib/dom.js";
import { moment, sentence } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, button } from "../lib/ui.js";
import { connection, fleet } from "../lib/updates.js";
import { watch } from "../live.js";
import { call } from "./call.js";
import { fileURL } from "./media.js";
import { nodeLink } from "./state.js";

/**
 * A camera or a screen. It streams only while someone can see it, since a stream keeps the
 * device capturing. It lets go once signal aborts or the tile has been removed.
 * @type {(node: string, view: View, signal: AbortSignal) => HTMLElement}
 */
export function tile(node, { device, live, snap }, signal) {
  const name = device || (live ?? snap ?? "").split(".")[0];
  const [still, picture, note, status] = [h("div", "picture"), h("div", "picture"), h("div", "note"), h("span", "muted small")];
  const frame = h("div", "frame", still, note, picture);
  const say = (/** @type {(Node | string)[]} */ ...words) => {
    fill(note, ...words).hidden = words.length === 0;
  };

  async function takePicture() {
    const file = (await call(node, snap ?? "", device ? { device } : {}))?.media;
    if (!file) return;
    const image = h("img", { src: fileURL(file), alt: `What ${name} of ${node} shows` });
    await image.decode().catch(() => Promise.reject(new Error("The device sent something that is not a picture.")));
    fill(still, image);
    fill(status, moment(Date.now(), true));
    say();
  }
  const shutter = button(
    "Snapshot",
    takePicture,
    { "aria-label": `Snapshot of ${name}` },
    (error) => error && say(sentence(error)),
  );
  const enlarge = button(icon("expand"), () => frame.requestFullscreen(), {
    class: "quiet square",
    "aria-label": `Show ${name} on the full screen`,
    hidden: !document.fullscreenEnabled,
  });
  const caption = h(
    "figcaption",
    "row",
    h("p", "grow", nodeLink(node), h("span", "muted", ` ${name}`)),
    status,
    shutter,
    enlarge,
  );
  const element = h("figure", "tile card", frame, caption);

  let stop = () => {};
  function stream() {
    stop = watch(picture, { node, device, command: live ?? "" }, ({ phase, detail }) => {
      fill(status, phase === "live" && badge("live", "good")).title = detail ?? "";
      fill(still);
      shutter.hidden = !snap || phase !== "failed";
      if (phase === "failed") say(sentence(detail ?? "The stream failed"));
      else say(...(phase === "connecting" ? ["Connecting…"] : []));
    });
  }

  const mode = new Cell("");
  let inView = false;
  const decide = () => {
    const seen = inView && !document.hidden && connection.value === "live";
    mode.set(!fleet.value?.get(node)?.online ? "offline" : !live ? "still" : seen ? "streaming" : "paused");
  };
  const removed = new AbortController();
  const life = removed.signal;
  const sight = new IntersectionObserver((entries) => {
    inView = entries.at(-1)?.isIntersecting ?? false;
    decide();
    if (!element.isConnected) removed.abort();
  });
  sight.observe(element);
  signal.addEventListener("abort", () => removed.abort(), { signal: life });
  life.addEventListener("abort", () => {
    sight.disconnect();
    stop();
  });
  document.addEventListener("visibilitychange", decide, { signal: life });
  for (const cell of [fleet, connection]) cell.watch(life, decide);
  mode.watch(life, (now) => {
    shutter.hidden = now !== "still";
    if (now === "streaming") return stream();
    stop();
    stop = () => {};
    fill(still);
    fill(status);
    say(icon("camera"), { offline: "The node is offline", still: "Shows a picture when you ask", paused: "Paused" }[now] ?? "");
  });
  return element;
}
