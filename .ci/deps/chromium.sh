#!/usr/bin/env bash
# Installs the browser that the pages are tested in, and a font for its screenshots.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

debian chromium fonts-inter
