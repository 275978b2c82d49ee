#!/usr/bin/env bash
# Tries the shipped programs on the newest Airflow, dbt, Cosmos and npm. It does not decide what lands.
# It needs what `npm run test:live` needs. A release that cannot be installed is named, and with --strict that fails.
set -euo pipefail
cd "$(dirname "$0")/.."

root=$(mktemp -d)
# PostgreSQL runs as a user of its own.
chmod 755 "$root"
export LONGPOLE_AIRFLOW_DIR=$root LONGPOLE_AIRFLOW_LOCK=$root/airflow.txt LONGPOLE_PROGRAMS=dist NO_COLOR=1
export LONGPOLE_PYTHON_3=$root/venv3/bin/python LONGPOLE_VERSION=3
export DO_NOT_TRACK=1 AIRFLOW__COSMOS__ENABLE_TELEMETRY=False
airflow=examples/airflow/airflow.sh
trap '$airflow stop 3 || true; rm -rf "$root"' EXIT

results=()
status=0
try() {
  printf '\n== %s\n' "$1"
  if "${@:2}"; then results+=("passed: $1"); else results+=("FAILED: $1") status=1; fi
}
untried() {
  results+=("NOT TRIED, as it could not be installed: $1")
  if [[ $strictness == --strict ]]; then status=1; fi
}
strictness=${1:-}
suite() { npx vitest run --reporter dot --project "$@"; }

python3 -m venv "$root/uv"
"$root/uv/bin/pip" install --quiet --disable-pip-version-check uv
uv=$root/uv/bin/uv
# Asked for alone, so that no other package holds it back.
newest() { "$root/uv/bin/pip" index versions "$1" 2>/dev/null | sed -nE '1s/(.*) \((.*)\)/\1==\2/p'; }

install_dbt() {
  "$uv" venv --quiet --clear --no-python-downloads --python '>=3.11,<3.13' "$root/tools" &&
    "$uv" pip install --quiet --compile-bytecode --python "$root/tools" "$@"
}
with_dbt() { try "$1 and $cosmos, in plan" suite python test/python/newest.test.ts -t 'a new ref'; }

core=$(newest apache-airflow)
cosmos=$(newest astronomer-cosmos)
printf '%s\n' "${core/==/[postgres]==}" "$cosmos" apache-airflow-providers-git duckdb |
  "$uv" pip compile - --quiet --python-version 3.11 --output-file "$LONGPOLE_AIRFLOW_LOCK" >/dev/null
$airflow install 3
ln -s "$root/tools/bin/dbt" "$root/venv3/bin/dbt"
try "$core, loading DAGs" suite python test/python/{newest,doctor}.test.ts -t '^(?!a new ref)'

dbt_2=$(newest dbt)
if install_dbt "$dbt_2"; then with_dbt "$dbt_2"; else untried "$dbt_2"; fi
dbt_core=$(newest dbt-core)
if ! install_dbt "$dbt_core" dbt-duckdb; then
  untried "$dbt_core"
  install_dbt --requirements examples/repository/locks/tools.txt
  dbt_core=$(grep '^dbt-core==' examples/repository/locks/tools.txt)
fi
with_dbt "$dbt_core"

live() { $airflow start 3 && suite live test/live/version.test.ts; }
try "$core and $dbt_core, running" live

npm install --silent --no-audit --no-fund --prefix "$root/npm" npm@latest
with_newest_npm() { LONGPOLE_NPM=$root/npm/node_modules/.bin/npm suite tools test/tools/package.test.ts; }
try "npm $(npm view npm@latest version), installing Longpole" with_newest_npm

printf '\n'
printf '%s\n' "${results[@]}"
exit $status
