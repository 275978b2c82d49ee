#!/usr/bin/env bash
# Prints the tables of docs/benchmarks.md. Name some of gate, analysis and live to run only those.
set -euo pipefail
airflow=examples/airflow/airflow.sh

gate() { npx tsx bench/gate/index.ts; }
analysis() { npx tsx bench/speed/analysis.ts; }
live() {
  for major in 2 3; do
    trap '$airflow stop $major' EXIT
    $airflow start $major >&2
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

if (($# == 0)); then set -- gate analysis live; fi
for part in "$@"; do
  [[ $part =~ ^(gate|analysis|live)$ ]] || { echo "usage: $0 [gate] [analysis] [live]" >&2; exit 2; }
  "$part"
done
