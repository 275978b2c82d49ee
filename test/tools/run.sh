#!/usr/bin/env bash
# Runs the tests that need act, actionlint and cmark-gfm. act opens a socket toward a public
# address at start-up, so they run in a network namespace that has only loopback.
set -euo pipefail
if [[ $(id -u) == 0 ]]; then flags=-n; else flags=-rn; fi
exec unshare $flags bash -c 'ip link set lo up && LONGPOLE_ISOLATED=1 npx vitest run --project tools "$@"' bash "$@"
