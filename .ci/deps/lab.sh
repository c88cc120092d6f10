#!/usr/bin/env bash
# pymodbus is the Modbus server that the driver is tested against, over TCP and RTU.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

debian python3-pymodbus python3-serial python3-serial-asyncio
