#!/usr/bin/env bash
# Runs a command in a network namespace that has only loopback. act needs that, as it opens a socket toward a public
# address at start-up.
set -euo pipefail
if [[ $(id -u) == 0 ]]; then flags=-n; else flags=-rn; fi
exec unshare $flags bash -c 'ip link set lo up && LONGPOLE_ISOLATED=1 "$@"' bash "$@"
