# A virtual porch. Saving this file reloads the node; deleting it has the demo write it anew.
labels: [virtual]
devices:
  - {id: door, driver: virtual-switch, writable: true, safe: 0, every: 250ms, about: "virtual front door; 1 is open"}
  - {id: siren, driver: virtual-switch, writable: true, safe: 0, maxOn: 1m, about: "virtual siren"}
reflexes:
  - id: door-opened
    when: door.value == 1
    do: [{command: output.set, args: {device: siren, value: 1, for: 10s}}]
