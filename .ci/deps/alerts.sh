#!/usr/bin/env bash
# The servers that alerts are delivered to: aiosmtpd for mail, and ntfy.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

debian python3-aiosmtpd
conda ntfy ntfy=2.21.0
ln -sf ../ntfy/bin/ntfy "$PEERS/bin/ntfy"
