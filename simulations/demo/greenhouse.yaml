# A virtual greenhouse. Saving this file reloads the node; deleting it has the demo write it anew.
labels: [virtual, greenhouse]
devices:
  - {id: temp, driver: virtual-thermometer, about: "virtual thermometer in the greenhouse"}
  - {id: cam, driver: virtual-camera, about: "virtual camera that shows the greenhouse"}
  - {id: fan, driver: virtual-fan, writable: true, safe: 0, about: "virtual fan, which cools"}
  - {id: lamp, driver: virtual-lamp, writable: true, safe: 0, about: "virtual grow lamp, which heats"}
  - {id: vent, driver: virtual-vent, writable: true, safe: 0, about: "virtual roof vent; 1 is open"}
guard:
  rules: # an agent may switch the fan by itself, and must ask for the rest
    - {command: output.set, device: fan, tier: low}
reflexes:
  - id: too-hot
    when: temp.value > 30
    clear: temp.value < 28
    do: [{command: output.set, args: {device: vent, value: 1}}]
    undo: [{command: output.set, args: {device: vent, value: 0}}]
