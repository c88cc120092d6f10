import { Phone } from "./phone.js";
import { takeOver } from "./tabs.js";
import { abilityList } from "./view/abilities.js";
import { element } from "./view/dom.js";
import { joinForm } from "./view/join.js";
import { showStatus } from "./view/status.js";
import { useDisplay } from "./view/uses.js";
import { stayAwake } from "./wake.js";

const phone = new Phone(render);
const showJoin = joinForm(phone);
const showAbilities = abilityList(phone);
const showUses = useDisplay(phone);

async function render() {
  showStatus(phone.phase, phone.detail);
  showJoin();
  showAbilities();
  showUses();
  const wanted = phone.switches.on.length > 0 && !document.hidden;
  element("#may-sleep").hidden = (await stayAwake(wanted)) === wanted;
}

async function begin() {
  try {
    await takeOver({ gained: () => phone.start(), lost: () => phone.stop("elsewhere") });
  } catch (error) {
    phone.stop("broken", String(error));
  }
}

/** Without it the app still works, short of notifications and opening while the hub is away. */
function installWorker() {
  const script = "/companion/worker.js";
  const policy = /** @type {any} */ (window).trustedTypes?.createPolicy("worker", { createScriptURL: () => script });
  navigator.serviceWorker?.register(policy?.createScriptURL("") ?? script).catch(console.warn);
}

if (isSecureContext) {
  element("#take-over").addEventListener("click", begin);
  element("#reload").addEventListener("click", () => location.reload());
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  installWorker();
  begin();
} else {
  showStatus("insecure", location.origin);
}
