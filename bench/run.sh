#!/usr/bin/env bash
# Prints the tables of docs/benchmarks.md. Name some of gate, analysis, size, whole, parse, live, chain, dbt, watch, months, ledger, review and control to run only those.
# FLOWBENCH, AIRFLOW_TIMINGS, DBT_TIMINGS and UFS_TIMINGS are the paths of four files of timings, which are not part of this repository.
set -euo pipefail
airflow=examples/airflow/airflow.sh

gate() { npx tsx bench/gate/index.ts ${FLOWBENCH:+--flowbench "$FLOWBENCH"} ${AIRFLOW_TIMINGS:+--airflow "$AIRFLOW_TIMINGS"}; }
analysis() {
  npx tsx bench/speed/analysis.ts
  npx tsx bench/speed/large-check.ts
}
size() {
  npx tsx bench/speed/large-baseline.ts
  npx tsx bench/speed/many-confs.ts
  npx tsx bench/speed/timeline.ts
}
whole() { npx tsx bench/speed/whole.ts; }
months() { npx tsx bench/months/index.ts; }
ledger() { npx tsx bench/speed/ledger.ts; }
review() { npx tsx bench/speed/review.ts; }
control() {
  for major in 2 3; do
    trap '$airflow stop $major' EXIT
    $airflow start $major >&2
    npx tsx bench/live/control.ts $major deploy
    $airflow stop $major
    npx tsx bench/live/control.ts $major local
  done
}
chain() {
  trap '$airflow stop 3' EXIT
  $airflow start 3 >&2
  npx tsx bench/live/chain.ts 3
  $airflow stop 3
}
dbt() {
  if [[ -n ${DBT_TIMINGS:-} ]]; then npx tsx bench/speed/dbt-replay.ts "$DBT_TIMINGS"; fi
  eval "$(test/python/run.sh --install-only)"
  npx tsx bench/speed/dbt.ts "$LONGPOLE_PYTHON_3" "$(dirname "$LONGPOLE_PYTHON_3")/dbt"
  trap '$airflow stop 3' EXIT
  $airflow start 3 >&2
  npx tsx bench/live/dbt.ts 3
  $airflow stop 3
}
watch() {
  venv=$(dirname "$($airflow home 3)")/otava
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet apache-otava==0.8.0
  npx tsx bench/watch/index.ts --otava "$venv/bin/otava" ${FLOWBENCH:+--flowbench "$FLOWBENCH"} ${AIRFLOW_TIMINGS:+--airflow "$AIRFLOW_TIMINGS"}
  npx tsx bench/watch/months.ts --otava "$venv/bin/otava"
  if [[ -n ${UFS_TIMINGS:-} ]]; then npx tsx bench/watch/suite.ts "$UFS_TIMINGS" --otava "$venv/bin/otava"; fi
  npx tsx bench/speed/watch.ts
}
parse() {
  for major in 2 3; do
    $airflow install $major
    npx tsx bench/speed/many-files.ts "$(dirname "$($airflow home $major)")/venv$major/bin/python"
  done
}
live() {
  for major in 2 3; do
    trap '$airflow stop $major' EXIT
    $airflow start $major >&2
    npx tsx bench/live/replay.ts $major
    npx tsx bench/live/plan.ts $major
    if [[ $major == 3 ]]; then
      npx tsx bench/live/what-if.ts 3
      npx tsx bench/live/forecast.ts
    fi
    npx tsx bench/speed/large-run.ts $major
    if [[ $major == 2 ]]; then
      venv=$(dirname "$($airflow home 2)")/flightpath
      python3 -m venv "$venv"
      "$venv/bin/pip" install --quiet flightpath==0.2.2
      npx tsx bench/speed/flightpath.ts "$venv/bin/flightpath"
    fi
    $airflow stop $major
  done
}

if (($# == 0)); then set -- gate analysis size whole parse live chain dbt watch months ledger review control; fi
for part in "$@"; do
  [[ $part =~ ^(gate|analysis|size|whole|parse|live|chain|dbt|watch|months|ledger|review|control)$ ]] || { echo "usage: $0 [gate] [analysis] [size] [whole] [parse] [live] [chain] [dbt] [watch] [months] [ledger] [review] [control]" >&2; exit 2; }
  "$part"
done
