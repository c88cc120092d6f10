import { get, is, signedIn, signIn } from "./lib/api.js";
import { attend } from "./lib/attention.js";
import { fill, h } from "./lib/dom.js";
import { keepTime, sentence } from "./lib/format.js";
import { button, copyable } from "./lib/ui.js";
import { connect, overview } from "./lib/updates.js";
import { shell } from "./shell.js";

const linkSecret = () => new URLSearchParams(location.hash.slice(1)).get("signin");

/** @param {unknown} [problem] */
function showDoor(problem) {
  document.title = "Sign in · Tendril";
  document.body.dataset.signedIn = "false";
  const door = h(
    "main",
    "door stack",
    h("img", { src: "/static/icon.svg", alt: "", width: 44, height: 44 }),
    h("h1", "", "Sign in to Tendril"),
    !!problem &&
      h("p", { class: "notice bad", role: "alert" }, is(problem, "lost") ? "The hub did not answer." : sentence(problem)),
    h("p", "muted", "Run this on the hub's machine, and open the link that it prints."),
    copyable(location.protocol === "https:" ? "tendril dashboard --https" : "tendril dashboard"),
    is(problem, "lost") && button("Try again", () => location.reload()),
  );
  fill(document.body, door);
}

async function start() {
  const secret = linkSecret();
  let refusal;
  if (secret) {
    history.replaceState(null, "", "/");
    // A spent link is no matter if the browser is signed in already.
    await signIn(secret).catch((error) => {
      refusal = error;
    });
  }
  try {
    overview.set(await get("/status"));
  } catch (error) {
    return showDoor(refusal ?? (is(error, "unauthorized") ? undefined : error));
  }
  const session = new AbortController();
  document.body.dataset.signedIn = "true";
  shell(session.signal);
  connect(session.signal);
  attend(session.signal);
  keepTime();
  signedIn.watch(session.signal, (still) => {
    if (still) return;
    session.abort();
    showDoor();
  });
}

// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => linkSecret() && location.reload());
start();
