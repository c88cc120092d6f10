#!/usr/bin/env bash
# Installs OpenClaw, and the Node.js that it needs. Run it only with an empty HOME, in a
# network namespace that has only loopback: it checks for updates and announces itself.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

version=2026.9.6
prefix=$PEERS/openclaw
package=$prefix/lib/node_modules/openclaw

conda nodejs 'nodejs>=24.16,<25'
export PATH=$PEERS/nodejs/bin:$PATH

if [ ! -e "$prefix/.complete-$version" ]; then
	rm -rf "$prefix"
	npm install --global --ignore-scripts --no-audit --no-fund --loglevel=error --prefix "$prefix" "openclaw@$version"
	# The one install script that it needs, kept away from the user's own ~/.openclaw.
	(cd "$package" && HOME=$prefix/home node scripts/postinstall-bundled-plugins.mjs)
	touch "$prefix/.complete-$version"
fi

cat >"$PEERS/bin/openclaw" <<WRAPPER
#!/bin/sh
PATH="$PEERS/nodejs/bin:\$PATH" exec "$prefix/bin/openclaw" "\$@"
WRAPPER
chmod +x "$PEERS/bin/openclaw"
