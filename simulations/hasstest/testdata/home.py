"""Runs Home Assistant's core with only its MQTT integration, on the broker at a port of loopback.

It prints each state, and turns on every switch when it first sees it off.
"""

import asyncio
import pathlib
import sys

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.setup import async_setup_component


async def main(folder, port):
    pathlib.Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    assert await async_setup_component(hass, "homeassistant", {})
    assert await async_setup_component(hass, "http", {"http": {"server_host": ["127.0.0.1"]}})
    switched = set()

    async def changed(event):
        entity, state = event.data["entity_id"], event.data["new_state"]
        if state is None:
            print(entity, "is removed", flush=True)
            return
        print(entity, "is", state.state, state.attributes.get("unit_of_measurement", ""), flush=True)
        if state.domain == "switch" and state.state == "off" and entity not in switched:
            switched.add(entity)
            await hass.services.async_call("switch", "turn_on", {"entity_id": entity})

    hass.bus.async_listen("state_changed", changed)
    await hass.config_entries.async_add(config_entries.ConfigEntry(
        domain="mqtt", title="broker", data={"broker": "127.0.0.1", "port": port}, options={}, version=1, minor_version=2,
        source="user", unique_id=None, discovery_keys={}, subentries_data=[],
    ))
    await hass.async_run()


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
