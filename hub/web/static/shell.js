// What is around every page: the menu, the halt, and the state of the connection.

import { post, signedIn } from "./lib/api.js";
import { scopes } from "./lib/cell.js";
import { fill, h } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { button, heading, toasts } from "./lib/ui.js";
import { connection } from "./lib/updates.js";
import { pages } from "./pages.js";
import { haltBanner, haltButton } from "./parts/halt.js";

/** The page that the address names, and the rest of its path. */
function route() {
  const [id, ...rest] = location.hash.slice(2).split("/");
  const page = pages.find((page) => page.id === id) ?? pages[0];
  try {
    return { page, path: rest.map(decodeURIComponent) };
  } catch {
    return { page, path: rest };
  }
}

function retitle() {
  const waiting = pages.reduce((sum, page) => sum + (page.count?.value ?? 0), 0);
  const { page, path } = route();
  document.title = `${waiting ? `(${waiting}) ` : ""}${page.id === "node" ? path[0] : page.title} · Tendril`;
}

/** @param {AbortSignal} signal */
function menu(signal) {
  const nav = h("nav", { "aria-label": "Pages" });
  for (const { id, title, icon: picture, count } of pages) {
    if (!picture) continue;
    const tally = h("span", { class: "tally", hidden: true });
    count?.watch(signal, (waiting) => {
      fill(tally, String(waiting), h("span", "visually-hidden", " waiting")).hidden = !waiting;
      retitle();
    });
    nav.append(h("a", { href: `#/${id}` }, icon(picture), h("span", "", title), tally));
  }
  return nav;
}

/** @param {AbortSignal} signal */
function connectionBanner(signal) {
  const banner = h("div", { role: "status", id: "connection" });
  connection.watch(signal, (state) => {
    document.body.dataset.connection = state;
    const words = [h("strong", "", "The connection to the hub is lost."), " What you see may be out of date. Reconnecting…"];
    fill(banner, state === "lost" && h("p", "banner warn", ...words));
  });
  return banner;
}

/** Fills the document, and shows the page that the address names until signal aborts. */
export function shell(/** @type {AbortSignal} */ signal) {
  const signOut = async () => {
    await post("/signout");
    signedIn.set(false);
  };
  const main = h("main", { tabindex: -1 });
  const nav = menu(signal);
  const header = h(
    "header",
    "",
    button("Skip to the page", () => main.focus(), { class: "skip" }),
    h("a", { class: "brand", href: "#/fleet" }, h("img", { src: "/static/icon.svg", alt: "" }), "Tendril"),
    button(icon("leave"), signOut, { class: "quiet square", "aria-label": "Sign out", title: "Sign out" }),
    haltButton(),
  );
  fill(
    document.body,
    h("div", "shell", header, nav, h("div", "banners", connectionBanner(signal), haltBanner(signal)), main),
    toasts,
  );

  const nextVisit = scopes(signal);
  async function visit(/** @type {boolean} */ moveFocus) {
    const [leaving, { page, path }] = [nextVisit(), route()];
    const current = `#/${(page.icon ? page : pages[0]).id}`;
    for (const link of nav.querySelectorAll("a")) link.ariaCurrent = link.hash === current ? "page" : null;
    retitle();
    const module = await import(`./pages/${page.id}.js`).catch(() => undefined);
    if (leaving.aborted) return;
    const root = h("div", `page ${page.id}-page`);
    fill(main, root).scrollTop = 0;
    if (module) {
      module.default(root, leaving, path);
    } else {
      // Browsers do not ask twice for a module that failed, so only a reload gets it.
      fill(root, heading(page.title), h("p", "muted", "This page will load when the hub is back."));
      connection.addEventListener("change", () => connection.value === "live" && location.reload(), { signal: leaving });
    }
    if (moveFocus && !root.contains(document.activeElement)) root.querySelector("h1")?.focus();
  }
  addEventListener("hashchange", () => visit(true), { signal });
  visit(false);
}
