/** @import { Media } from "../types.js" */
import { upload } from "../lib/api.js";
import { h, keyed } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { busy, button, trouble } from "../lib/ui.js";
import { fileURL } from "./media.js";

/** As many as the hub takes in one message. */
const MAX_PICTURES = 8;
const MAX_BYTES = 20_000_000;

/** What was typed and not sent, by session, for coming back from another page. @type {Map<string, string>} */
const drafts = new Map();

/**
 * Where a message is written. Pictures are picked, pasted or dropped.
 * @param {string} session
 * @param {{say: (text: string, images: Media[]) => Promise<void>, stop: () => Promise<void>}} conversation
 * @param {AbortSignal} signal
 */
export function composer(session, { say, stop }, signal) {
  /** @type {Media[]} */
  let pictures = [];
  const [tray, problem] = [h("div", "row tray"), trouble()];
  const showPictures = keyed(tray, (/** @type {Media} */ file) =>
    button(
      [h("img", { src: fileURL(file), alt: "" }), icon("close")],
      () => attach(pictures.filter(({ sha256 }) => sha256 !== file.sha256)),
      {
        "aria-label": "Remove this picture",
      },
    ),
  );
  function attach(/** @type {Media[]} */ files) {
    pictures = files;
    showPictures(files);
  }

  // Send is busy meanwhile, so a message does not leave without its pictures.
  const add = (/** @type {File[]} */ files) =>
    busy(
      send,
      async () => {
        for (const file of files) {
          if (!file.type.startsWith("image/")) throw new Error(`${file.name} is not a picture.`);
          if (file.size > MAX_BYTES) throw new Error(`${file.name} is over ${MAX_BYTES / 1e6} MB.`);
          if (pictures.length === MAX_PICTURES) throw new Error(`A message can have ${MAX_PICTURES} pictures at most.`);
          const uploaded = await upload(file, signal);
          attach([...pictures, uploaded]);
        }
      },
      problem.report,
    );

  const text = h("textarea", { rows: 1, placeholder: "Message, or /help", "aria-label": "Message" }, drafts.get(session));
  const picker = h("input", { type: "file", accept: "image/*", multiple: true, hidden: true });
  const send = h("button", { class: "primary square", "aria-label": "Send" }, icon("send"));
  const stopper = button([icon("stop"), "Stop"], stop, { hidden: true }, problem.report);
  const pick = button(icon("picture"), () => picker.click(), { class: "quiet square", "aria-label": "Attach pictures" });
  const element = h("form", "composer stack", problem.element, tray, h("div", "entry", pick, text, stopper, send), picker);

  element.onsubmit = (event) => {
    event.preventDefault();
    const [words, images] = [text.value, pictures];
    if (send.ariaBusy || (!words.trim() && images.length === 0)) return;
    text.value = "";
    attach([]);
    problem.report(undefined);
    say(words, images).catch((error) => {
      text.value ||= words;
      attach(images);
      problem.report(error);
    });
  };
  text.onkeydown = (event) => {
    // A phone has no Shift+Enter, so there Enter is a new line.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    element.requestSubmit();
  };
  picker.onchange = () => {
    add([...(picker.files ?? [])]);
    picker.value = "";
  };
  /** @type {(event: Event, carried: DataTransfer | null) => void} */
  const receive = (event, carried) => {
    if (!carried?.files.length) return;
    event.preventDefault();
    add([...carried.files]);
  };
  element.onpaste = (event) => receive(event, event.clipboardData);
  element.ondrop = (event) => receive(event, event.dataTransfer);
  element.ondragover = (event) => event.preventDefault();
  signal.addEventListener("abort", () => drafts.set(session, text.value));
  return { element, stopper };
}
