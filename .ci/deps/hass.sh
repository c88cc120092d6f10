#!/usr/bin/env bash
# Mosquitto, and Home Assistant's core with what its MQTT integration needs. Run that
# only in a network namespace that has only loopback.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

version=2026.2.3
prefix=$PEERS/hass

debian mosquitto
conda hass python=3.13 uv
if [ ! -e "$prefix/.complete-$version" ]; then
	"$prefix/bin/uv" pip install --quiet --python "$prefix/bin/python" "homeassistant==$version" paho-mqtt==2.1.0
	touch "$prefix/.complete-$version"
fi
