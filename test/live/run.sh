#!/usr/bin/env bash
# Starts both Airflows, runs each live test file against both at once, and stops them.
# Files take turns, so that one file's load does not disturb another's timings.
set -euo pipefail
read -ra majors <<<"${LONGPOLE_MAJORS:-2 3}"

for_each_airflow() {
  local major pid pids=() status=0
  for major in "${majors[@]}"; do
    "$1" "$major" "${@:2}" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || status=1; done
  return $status
}
airflow() { examples/airflow/airflow.sh "$2" "$1"; }
suite() { LONGPOLE_MAJOR=$1 npx vitest run --project live --reporter dot "$2"; }

# It installs both Airflows, and dbt.
test/python/run.sh --install-only >/dev/null
trap 'for_each_airflow airflow stop' EXIT
for_each_airflow airflow start
if (($# == 0)); then set -- shapes hosts story parsed inside care; fi
for file in "$@"; do for_each_airflow suite "test/live/$file.test.ts"; done
