# shellcheck shell=bash
# Sourced by the scripts that install peers. Each is safe to run again.
set -euo pipefail

PEERS=${TENDRIL_PEERS:-$HOME/.cache/tendril-peers}
mkdir -p "$PEERS/bin"

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# debian PACKAGE... installs those that are missing.
debian() {
	local package missing=()
	for package; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	as_root apt-get -o DPkg::Lock::Timeout=300 update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -qq -y --no-install-recommends "${missing[@]}"
}

# conda NAME SPEC... makes the environment $PEERS/NAME from conda-forge.
conda() {
	local prefix=$PEERS/$1
	shift
	[ -e "$prefix/.complete" ] && return 0
	command -v micromamba >/dev/null || {
		echo "micromamba is needed to install $*" >&2
		return 1
	}
	rm -rf "$prefix"
	micromamba create -q -y -p "$prefix" -c conda-forge "$@"
	touch "$prefix/.complete"
}
