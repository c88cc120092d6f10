#!/usr/bin/env bash
# ffmpeg encodes the test streams and decodes keyframes; MediaMTX serves them over RTSP.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

debian ffmpeg
conda mediamtx mediamtx=1.17.1
ln -sf ../mediamtx/bin/mediamtx "$PEERS/bin/mediamtx"
