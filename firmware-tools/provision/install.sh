#!/bin/sh
# Makes this machine a Tendril node. It holds an invite, so keep it private.
# Arguments, such as --no-start, go to `tendril-edge service install`.
set -eu
seed='' invite='' pin='' hubs='' sums=''

fail() {
	echo "tendril: $*" >&2
	exit 1
}

platform() {
	os=$(uname -s | tr '[:upper:]' '[:lower:]')
	[ "$(uname -o 2>/dev/null)" != Android ] || os=android
	case $(uname -m) in
	x86_64 | amd64) echo "$os-amd64" ;;
	aarch64 | arm64) echo "$os-arm64" ;;
	armv[678]*) echo "$os-arm" ;;
	*) echo "$os-$(uname -m)" ;;
	esac
}

checksum() {
	if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d' ' -f1
}

# The hub's key stands in for a certificate, and so no right date is needed.
download() {
	command -v curl >/dev/null || fail "curl is needed to fetch tendril-edge from the hub"
	for hub in $hubs; do
		printf 'Authorization: Bearer %s\n' "$invite" |
			curl -fsSgk --pinnedpubkey "sha256//$pin" --noproxy '*' --connect-timeout 5 --speed-time 60 \
				-H @- -o "$1" "https://$hub/programs/$sum" 2>>"$work/log" && return
	done
	fail "cannot fetch tendril-edge from the hub at $hubs; has the invite run out? $(cat "$work/log")"
}

obtain() {
	target=$(platform)
	sum=$(echo "$sums" | sed -n "s/^$target //p")
	if [ -x /usr/bin/tendril-edge ]; then
		program=/usr/bin/tendril-edge # a package's, which stays in charge
	elif [ -z "$sum" ]; then
		program=$(command -v tendril-edge) || fail "tendril-edge is not installed, and this installer has none for $target"
	else
		program=$work/tendril-edge
		if [ -n "$hubs" ]; then download "$program"; else cp "$(dirname "$0")/tendril-edge-$target" "$program"; fi
		[ "$(checksum "$program")" = "$sum" ] || fail "tendril-edge does not match its checksum, so nothing was installed"
		chmod 755 "$program"
		[ -x "$program" ] || fail "programs cannot run from ${work%/*}, which is mounted noexec: set TMPDIR to another folder"
	fi
}

main() {
	set -f # an IPv6 address is in brackets
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	obtain
	if [ "$(id -u)" = 0 ] && command -v systemctl >/dev/null; then
		printf %s "$seed" | "$program" service install --seed "$@"
		return
	fi
	printf %s "$seed" | "$program" plant
	if [ "$program" = "$work/tendril-edge" ]; then
		program=$HOME/.local/bin/tendril-edge
		mkdir -p "${program%/*}"
		mv -f "$work/tendril-edge" "$program"
	fi
	echo "No service was made, as that needs root and systemd. The node joins when you run: $program run"
}

# Nothing runs until here, so a download that is cut short does nothing.
main "$@"
