/** @import { Page } from "../types.js" */
import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { button, copyable, heading } from "../lib/ui.js";
import { fleet } from "../lib/updates.js";
import { qr } from "../parts/qr.js";
import { beside, reach, step } from "../parts/reach.js";
import { nodeLink } from "../parts/state.js";

/**
 * A place for a secret, which is made only when it is asked for.
 * @type {(ask: string, make: () => Promise<HTMLElement>) => HTMLElement}
 */
function onRequest(ask, make) {
  const place = h("div", { class: "stack", "aria-live": "polite" });
  const maker = button(
    ask,
    async () => {
      fill(place, await make());
      [maker.className, maker.textContent] = ["", "Make another"];
    },
    { class: "primary" },
  );
  return h("div", "stack", place, h("div", "", maker));
}

const lapses = (/** @type {string} */ expires) => h("p", "muted small", "It works once, and lapses ", ago(expires), ".");

function computer() {
  const name = h("input", {
    value: "new-node",
    required: true,
    maxlength: 64,
    pattern: "\\w[\\w.\\-]*",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const invitation = onRequest("Make an invite", async () => {
    if (!name.checkValidity())
      throw new Error("A name is letters, digits, dots, dashes and underscores, and starts with no dot or dash.");
    const { invite, addresses, expires } = await post("/invites");
    const command = copyable(`tendril-edge join ${invite} --name ${name.value}`);
    const where = h("p", "muted small", `The device will look for this hub at ${addresses.join(", ")}.`);
    return beside(
      await qr(invite, "QR code of the invite"),
      h("p", "", "Run this on the device:"),
      command,
      lapses(expires),
      where,
    );
  });
  const devices = h(
    "p",
    "muted",
    h("code", "", "tendril-edge check"),
    " shows the hardware that it finds. List what the hub may use in its edge.yaml, then:",
  );
  return h(
    "ol",
    "steps",
    step(
      "Put tendril-edge on the device",
      h("p", "muted", "It is one static program. ", h("code", "", "make dist"), " builds it for each kind of machine."),
    ),
    step("Join it to this hub", h("label", "field", h("span", "muted", "Its name"), name), invitation),
    step("Start it", devices, copyable("tendril-edge run")),
  );
}

/** @type {(title: string, words: string, link: () => Promise<{url: string, expires: string}>) => HTMLElement} */
const scanStep = (title, words, link) =>
  step(
    title,
    onRequest("Show the code", async () => {
      const { url, expires } = await link();
      return beside(await qr(url, "QR code of the link"), h("p", "", words), copyable(url), lapses(expires));
    }),
  );

const phone = (/** @type {string} */ base) =>
  scanStep(
    "Make the phone a node",
    "Scan this with the phone's camera. There you choose which of its abilities to lend.",
    async () => {
      const { invite, expires } = await post("/invites");
      return { url: `${base}/companion/#${invite}`, expires };
    },
  );

const remote = (/** @type {string} */ base) =>
  scanStep("Sign in on the phone", "Scan this with the phone's camera. Whoever does can do all that you can.", async () => {
    const { secret, expires } = await post("/signin-links");
    return { url: `${base}/#signin=${secret}`, expires };
  });

/** @type {{id: string, title: string, steps: (signal: AbortSignal) => HTMLElement}[]} */
const WAYS = [
  { id: "computer", title: "Computer", steps: computer },
  { id: "phone", title: "Phone", steps: (signal) => reach(phone, signal) },
  { id: "dashboard", title: "Dashboard on a phone", steps: (signal) => reach(remote, signal) },
];

/** @type {Page} */
export default function addPage(root, signal, [id]) {
  const way = WAYS.find((way) => way.id === id) ?? WAYS[0];
  const tabs = WAYS.map(({ id, title }) => h("a", { href: `#/add/${id}`, "aria-current": id === way.id && "page" }, title));
  const arrivals = h("div", { class: "arrivals", role: "status" });
  root.append(
    heading("Add a device"),
    h("nav", { class: "tabs", "aria-label": "Kind of device" }, ...tabs),
    way.steps(signal),
    arrivals,
  );

  let before = fleet.value;
  fleet.watch(signal, (now) => {
    const newcomer = [...(now?.keys() ?? [])].find((name) => before && !before.has(name));
    if (newcomer) fill(arrivals, h("p", "notice good", nodeLink(newcomer), " has joined."));
    before = now;
  });
}
