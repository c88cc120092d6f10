#!/usr/bin/env bash
# Checks the types, lints and format of the scripts and styles under hub/, or under
# the paths given. With --write it also fixes what it can.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$(dirname "$0")/.."

tools=$PEERS/web/bin
[ -x "$tools/tsc" ] || {
	echo "the checkers are not installed; run .ci/deps/web.sh" >&2
	exit 1
}
status=0
"$tools/biome" check --error-on-warnings "$@" || status=1
"$tools/tsc" --project tsconfig.json || status=1
exit $status
