// Walks the user to an HTTPS address that a phone can reach and trusts.

/** @import { Child } from "../lib/dom.js" */
/** @import { Address } from "../types.js" */
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { button, copyable, select, trouble } from "../lib/ui.js";
import { follow } from "../lib/updates.js";
import { qr } from "./qr.js";

/** @type {(title: string, ...body: Child[]) => HTMLElement} */
export const step = (title, ...body) => h("li", "", h("div", "stack", h("h2", "", title), ...body));

/** @type {(code: SVGElement, ...words: Child[]) => HTMLElement} */
export const beside = (code, ...words) => h("div", "beside", code, h("div", "stack", ...words));

/** @type {(title: string, ...body: Child[]) => HTMLElement} */
const more = (title, ...body) => h("details", "", h("summary", "", title), h("div", "stack", ...body));

/** @type {(...lines: string[]) => HTMLElement} */
const numbered = (...lines) => h("ol", "", ...lines.map((line) => h("li", "", line)));

const howToServe = () => [
  h("p", "", "Put this in the hub's ", h("code", "", "tendril.yaml"), " and restart the hub. It then makes its own certificate."),
  copyable('web:\n  https: ":7443"'),
  more(
    "If you have a certificate",
    h("p", "muted", "The phone then has nothing to install. The hub picks up a renewed certificate by itself."),
    copyable('web:\n  https: ":7443"\n  cert: /path/to/fullchain.pem\n  key: /path/to/privkey.pem'),
  ),
  more(
    "If you have a reverse proxy",
    h("p", "muted", "Have it pass everything to the hub's HTTP port, WebSockets included, and tell the hub its address."),
    copyable("web:\n  publicUrl: https://hub.example.com"),
  ),
];

/** @param {NonNullable<Address["authority"]>} authority */
async function trustStep({ url, name, sha256 }) {
  const android = more(
    "On Android",
    numbered(
      "Open Settings and search for “CA certificate”.",
      "Choose it, then “Install anyway”, and pick tendril-ca.crt from Downloads.",
      `Under “Trusted credentials”, “User”, open “${name}” and compare its fingerprint.`,
    ),
  );
  const apple = more(
    "On an iPhone or iPad",
    numbered(
      "Open the link in Safari, and allow the download.",
      "In Settings choose “Profile Downloaded”. Compare the fingerprint under “More Details”, then install.",
      `Under General, About, “Certificate Trust Settings”, switch on “${name}”.`,
    ),
  );
  const words = [
    h("p", "", "Scan this to download the hub's certificate. The browser will warn you, this one time: go on to the site."),
    h("p", "muted small", "It can vouch only for local addresses and this hub's own names. Its SHA-256 fingerprint must be:"),
    h("code", "muted", sha256),
  ];
  return step(
    "Have the phone trust the hub, once",
    beside(await qr(url, "QR code of the certificate's address"), ...words),
    android,
    apple,
  );
}

/**
 * The steps, which follow the hub as its config is changed.
 * @param {(base: string) => HTMLElement} lastStep what to do once the phone can open the hub at base
 * @param {AbortSignal} signal
 */
export function reach(lastStep, signal) {
  const [steps, problem] = [h("ol", "steps", step("Looking for an HTTPS address…")), trouble()];
  const check = () => button("Check again", refresh);

  /** @type {(addresses: Address[], chosen: Address, regardless?: boolean) => Promise<void>} */
  async function walk(addresses, chosen, regardless = false) {
    const menu = select(
      "Address",
      addresses.map(({ url }) => [url, url]),
      { change: () => walk(addresses, addresses[menu.selectedIndex]).catch(problem.report) },
    );
    menu.value = chosen.url;
    const where = addresses.length > 1 ? h("div", "", menu) : h("p", "", h("code", "strong", chosen.url));
    if (chosen.problem && !regardless) {
      const actions = h(
        "div",
        "row",
        check(),
        button("Use it anyway", () => walk(addresses, chosen, true)),
      );
      const advice = more("Other ways to serve HTTPS", ...howToServe());
      fill(
        steps,
        step(
          "A phone may not be able to use this address",
          where,
          h("p", "notice warn", sentence(chosen.problem)),
          advice,
          actions,
        ),
      );
      return;
    }
    const network = h("p", "muted", "The phone must be on a network that reaches it, with no firewall in the way.");
    fill(
      steps,
      step("The hub has an HTTPS address", where, network),
      chosen.authority && (await trustStep(chosen.authority)),
      lastStep(chosen.url),
    );
  }

  let shown = "";
  const refresh = follow({ signal, report: problem.report }, async () => {
    /** @type {Address[]} */
    const addresses = await get("/https");
    if (JSON.stringify(addresses) === shown) return;
    const why = h("p", "muted", "A phone's browser lends its camera only to an HTTPS page, and this hub has none yet.");
    if (addresses.length > 0) await walk(addresses, addresses[0]);
    else fill(steps, step("Give the hub an HTTPS address", why, ...howToServe(), h("div", "", check())));
    shown = JSON.stringify(addresses);
  });
  return h("div", "stack", problem.element, steps);
}
