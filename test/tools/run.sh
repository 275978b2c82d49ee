#!/usr/bin/env bash
# Runs the tests that need act, actionlint, cmark-gfm and Chromium. The docs' workflows load DAGs with a real Airflow.
set -euo pipefail
pythons=$(test/python/run.sh --install-only)
eval "$pythons"
exec test/tools/isolated.sh npx vitest run --project tools "$@"
