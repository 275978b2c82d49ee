#!/usr/bin/env bash
# Starts both Airflows, runs each live test file against both, and stops them.
# Files take turns, so that one file's load does not disturb another's timings.
# LONGPOLE_VERSIONS names other Airflows, at most one 2 and one 3.
set -euo pipefail
read -ra versions <<<"${LONGPOLE_VERSIONS:-2 3}"

for_each_airflow() {
  local version pid pids=() status=0
  for version in "${versions[@]}"; do
    "$1" "$version" "${@:2}" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || status=1; done
  return $status
}
airflow() { examples/airflow/airflow.sh "$2" "$1"; }
suite() { LONGPOLE_VERSION=$1 npx vitest run --project live --reporter dot "$2"; }

# It installs both Airflows, and dbt.
test/python/run.sh --install-only >/dev/null
trap 'for_each_airflow airflow stop' EXIT
for_each_airflow airflow start
if (($# == 0)); then set -- hosts story parsed obstacles care; fi
for file in "$@"; do
  if [[ $file == inside || $file == version ]]; then
    # These time CPU-bound tasks, which the other Airflow's dbt would slow down.
    for version in "${versions[@]}"; do suite "$version" "test/live/$file.test.ts"; done
  else
    for_each_airflow suite "test/live/$file.test.ts"
  fi
done
