/** @import { Ability } from "./index.js" */

/** @returns {Promise<EventTarget & {level: number, charging: boolean}>} */
const manager = () => /** @type {any} */ (navigator).getBattery();

async function read() {
  const { level, charging } = await manager();
  return { level: Math.round(level * 100), charging };
}

/** @type {Ability} */
export const battery = {
  id: "battery",
  title: "Battery",
  about: "Reports the charge",
  icon: "M3 9a2 2 0 0 1 2-2h11a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2zM21 10.5v3M7 10.5v3M10.5 10.5v3",
  lacking: !("getBattery" in navigator),
  background: true,
  async start({ signal, report }) {
    const tell = async () => report(await read());
    for (const change of ["levelchange", "chargingchange"]) (await manager()).addEventListener(change, tell, { signal });
    await tell();
  },
  commands: { "sensor.read": { label: "Battery reading", run: async () => ({ data: await read() }) } },
};
