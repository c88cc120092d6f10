/** @import { Turn } from "../parts/turn.js" */
/** @import { Page, Session } from "../types.js" */
import { get, url } from "../lib/api.js";
import { approvals } from "../lib/attention.js";
import { scopes } from "../lib/cell.js";
import { fill, h, keyed } from "../lib/dom.js";
import { button, empty, heading, select, toast, trouble } from "../lib/ui.js";
import { follow, overview } from "../lib/updates.js";
import { approvalCard } from "../parts/approval.js";
import { composer } from "../parts/composer.js";
import { conversation } from "../parts/conversation.js";

/** How many turns are shown at first, and how many on request. */
const [SHORT, LONG] = [50, 500];

const sessionURL = (/** @type {Session} */ { agent, name }) => url`#/chat/${agent}/${name}`;

/** @type {(current: Session, signal: AbortSignal) => HTMLElement} */
function sessionMenu(current, signal) {
  const menu = select("Conversation", [], { change: () => location.assign(menu.value) });
  const agents = Object.keys(overview.value.models);
  const label = (/** @type {Session} */ { agent, name }) => (agents.length > 1 ? `${agent}: ${name}` : name);
  const show = keyed(menu, (session) => h("option", { value: sessionURL(session) }, label(session)), sessionURL);
  const offer = (/** @type {Session[]} */ others) => {
    show([...agents.map((agent) => ({ agent, name: "main" })), ...others, current]);
    menu.value = sessionURL(current);
  };
  offer([]);
  follow({ signal, report: toast }, async () => offer(await get("/sessions")));
  return menu;
}

/** Keeps the end of content in view as it grows, unless the reader has scrolled up. */
function stickToEnd(/** @type {HTMLElement} */ scroller, /** @type {HTMLElement} */ content, /** @type {AbortSignal} */ signal) {
  let [stuck, top] = [true, 0];
  scroller.onscroll = () => {
    stuck = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40 || (stuck && scroller.scrollTop >= top);
    top = scroller.scrollTop;
  };
  const sizes = new ResizeObserver(() => stuck && scroller.scrollTo(0, scroller.scrollHeight));
  for (const element of [scroller, content]) sizes.observe(element);
  signal.addEventListener("abort", () => sizes.disconnect());
}

/** @type {Page} */
export default function chatPage(root, signal, path) {
  const { models } = overview.value;
  const [agent = "main" in models ? "main" : Object.keys(models)[0], name = "main"] = path;
  const key = `agent:${agent}:${name}`;
  const startAnother = () => {
    const localTime = new Date().toLocaleString("sv").replace(/\D/g, "-"); // Swedish writes dates as ISO does
    location.assign(sessionURL({ agent, name: localTime }));
  };
  const head = heading(
    "Chat",
    sessionMenu({ agent, name }, signal),
    button("New", startAnother, { "aria-label": "New conversation" }),
  );
  const nextScope = scopes(signal);

  function open(/** @type {number} */ length) {
    const [scope, problem] = [nextScope(), trouble()];
    const talk = conversation({ agent, name }, length, scope, problem.report);
    const [log, asks] = [
      h("div", { class: "log", role: "log", "aria-label": "Conversation" }),
      h("div", { class: "stack", "aria-live": "polite" }),
    ];
    const advice =
      "Ask what a camera sees, how warm it was last night, or to switch something on. /help lists what works with no model.";
    const none = empty("chat", "Talk to your devices", h("p", "", advice));
    const earlier = button("Show earlier messages", () => open(LONG), { class: "quiet" });
    const content = h("div", "stack", earlier, problem.element, none, log, asks);
    const scroller = h("div", "scroller", content);
    const { element, stopper } = composer(key, talk, scope);
    fill(root, head, scroller, element);
    stickToEnd(scroller, content, scope);

    const showTurns = keyed(
      log,
      (/** @type {Turn} */ turn) => turn.element,
      (turn) => turn,
    );
    talk.turns.watch(scope, (turns) => {
      showTurns(turns ?? []);
      none.hidden = turns?.length !== 0;
      earlier.hidden = length === LONG || turns?.length !== length;
      stopper.hidden = !turns?.some((turn) => turn.open);
    });
    const showAsks = keyed(asks, approvalCard, (request) => request.id);
    approvals.watch(scope, (all) => showAsks(all?.filter((request) => request.session === key) ?? []));
  }
  open(SHORT);
}
