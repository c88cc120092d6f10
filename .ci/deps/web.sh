#!/usr/bin/env bash
# Installs what checks the pages' scripts, the proxy that the dashboard is tested behind,
# and the tool that has a browser trust a certificate.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

debian nginx-light libnss3-tools

typescript=7.1.2
biome=2.6.12
prefix=$PEERS/web
stamp=$prefix/.complete-$typescript-$biome

if [ ! -e "$stamp" ]; then
	rm -rf "$prefix"
	npm install --global --ignore-scripts --no-audit --no-fund --loglevel=error --prefix "$prefix" \
		"typescript@$typescript" "@biomejs/biome@$biome"
	touch "$stamp"
fi
