// Shows a caller's HTML in a sandbox; hub/companion/frame has what runs inside it.

import { h } from "/static/lib/dom.js";
import { oneOf, pictureSize } from "../args.js";
import { Failure } from "../failure.js";
import { encode } from "../media/picture.js";
import { element } from "../view/dom.js";
import { onEnd, until, within } from "../waits.js";

/** @import { Ability, Command } from "./index.js" */

const ANSWER_MS = 10_000;
const MAX_RESULT_CHARACTERS = 64 << 10;

const panel = element("#canvas");
/** @type {{port: MessagePort, life: AbortController} | undefined} */
let shown;

/** @param {string} why */
function close(why) {
  shown?.life.abort(new Failure("unavailable", why, "failed"));
  shown = undefined;
}

/** The answer may be anything at all. @param {string} question @param {string} [script] @returns {Promise<unknown>} */
async function ask(question, script) {
  if (!shown) throw new Failure("unavailable", "no canvas is shown: there has been no canvas.present, or the holder closed it");
  const { port1, port2 } = new MessageChannel();
  /** @type {Promise<MessageEvent>} */
  const answer = new Promise((heard) => Object.assign(port1, { onmessage: heard }));
  shown.port.postMessage({ question, script }, [port2]);
  const late = new Failure("timeout", `the canvas did not answer within ${ANSWER_MS / 1000} s`, "failed");
  const { data } = await until(within(answer, ANSWER_MS, late), shown.life.signal).finally(() => port1.close());
  if (data?.error) throw new Failure("failed", `the canvas says ${String(data.error).slice(0, 400)}`, "failed");
  return data?.value;
}

/** @type {Command["run"]} */
async function present({ args, signal }) {
  close("another page took the canvas");
  const [questions, farewell] = [new MessageChannel(), new MessageChannel()];
  const mine = { port: questions.port1, life: new AbortController() };
  farewell.port1.onmessage = () => close("the page tried to go to another address, which closes the canvas");
  const frame = h("iframe", { sandbox: "allow-scripts", src: "/companion/frame", title: "Canvas" });
  frame.addEventListener("load", () => frame.contentWindow?.postMessage(args.html, "*", [questions.port2, farewell.port2]), {
    once: true,
  });
  shown = mine;
  panel.append(frame);
  panel.hidden = false;
  element("#canvas-close").focus();
  onEnd(mine.life.signal, () => {
    questions.port1.close();
    farewell.port1.close();
    frame.remove();
    panel.hidden = true;
  });
  try {
    await until(ask("ready"), signal);
  } catch (error) {
    if (shown === mine) close("the page did not load");
    throw error;
  }
  return undefined;
}

/** @type {Command["run"]} */
async function evaluate({ args }) {
  const json = String(await ask("eval", args.javaScript));
  if (json.length > MAX_RESULT_CHARACTERS) {
    throw new Failure("too_large", `the result has ${json.length} characters; the limit is ${MAX_RESULT_CHARACTERS}`, "failed");
  }
  return { data: { result: JSON.parse(json) } };
}

/** @type {Command["run"]} */
async function snapshot({ args }) {
  const [format, size] = [oneOf(args, "format", ["png", "jpeg"]), pictureSize(args)];
  // Encoding it afresh means that nothing but pixels leaves the sandbox as a picture.
  const bitmap = await createImageBitmap(/** @type {Blob} */ (await ask("snapshot")));
  const { file, width, height } = await encode(bitmap, size, `image/${format}`).finally(() => bitmap.close());
  return { data: { format, width, height }, file };
}

/** @type {Ability} */
export const canvas = {
  id: "canvas",
  title: "Canvas",
  about: "Shows pages from the hub",
  icon: "M4 6a2 2 0 0 1 2-2h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2zM4 9h16M8 13h8M8 16h5",
  start({ signal, switchOff }) {
    const dismiss = () => close("the holder closed the canvas");
    element("#canvas-close").addEventListener("click", dismiss, { signal });
    element("#canvas-off").addEventListener("click", switchOff, { signal });
    addEventListener("keydown", ({ key }) => key === "Escape" && dismiss(), { signal });
    onEnd(signal, dismiss);
  },
  halt: () => close("the phone was halted"),
  commands: {
    "canvas.present": { label: "Page on the canvas", run: present },
    "canvas.eval": { label: "Script on the canvas", run: evaluate },
    "canvas.snapshot": { label: "Picture of the canvas", run: snapshot },
    "canvas.hide": { label: "Canvas closed", run: async () => void close("the hub closed the canvas") },
  },
};
